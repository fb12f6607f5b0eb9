"""Code stays where it is if the program compares an interrupted pc with its addresses."""

import pytest

SOURCES = ["signals/known_ranges.c", "signals/known_ranges.S"]
WATCHED = ["until_syscall", "after_endbr", "whole", "in_table", "two_functions"]

with_each_linkage = pytest.mark.parametrize("flags", [[], ["-fno-pie", "-no-pie"]], ids=["pie", "non-pie"])


@with_each_linkage
@pytest.mark.parametrize("functions", ["*", ",".join([*WATCHED, "bystander"])], ids=["all", "named"])
def test_code_between_bounds_is_skipped(build, sandbox, toolchain, flags, functions):
    report = sandbox.check(build(*SOURCES, toolchain=toolchain, flags=flags), env={"PROBE_FUNCS": functions})
    for name in WATCHED:
        assert "by its address" in report.skip_reason(name)


@with_each_linkage
def test_bounds_are_found_without_symbols(build, sandbox, toolchain, flags):
    sandbox.compare(build(*SOURCES, toolchain=toolchain, flags=[*flags, "-s"]))
    reasons = [row["reason"] for row in sandbox.report()["skipped"]]
    assert sum("by its address" in reason for reason in reasons) == len([*WATCHED, "second_function"])


def test_no_cancellation_is_lost_in_libc(build, sandbox):
    """Since 2.41, glibc acts on one only if the pc is within its system call's wrapper."""
    settings = {"PROBE_FUNCS": "*@libc*,!syscall", "PROBE_TIMING": "count"}
    sandbox.compare(build("signals/cancel_steps.c"), env=settings)
    assert sandbox.report().calls("pthread_cancel") > 5
