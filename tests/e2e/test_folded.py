"""Folded stacks, as flame graph tools read them."""
import pytest
from orchard import program_fixture  # noqa: F401


def folded_stacks(sandbox):
    result = sandbox.probe("report", "--format", "folded")
    assert result.status == 0, result.stderr
    lines = [line.rpartition(" ") for line in result.stdout.splitlines()]
    return [(tuple(stack.split(";")), int(ns)) for stack, _, ns in lines]


def test_each_context_has_a_line_and_the_lines_add_up_to_self_times(build, sandbox):
    library = build("durations/library.c", flags=["-shared", "-fPIC"], name="libspin.so")
    program = build("durations/durations.c", "durations/wrappers.S", flags=[library])
    env = {"PROBE_FUNCS": "main,parent,spin", "PROBE_REPORT": "folded"}
    assert sandbox.preloaded(program, "parent", 10**6, 10**6, env=env).status == 0
    stacks, report = folded_stacks(sandbox), sandbox.report()
    assert sorted(stack for stack, _ in stacks) == [
        ("main",), ("main", "parent"), ("main", "parent", "spin")]
    for stack, ns in stacks:
        assert ns == pytest.approx(report.row(stack[-1])["self_ns"], abs=1)
    (written,) = {path.resolve() for path in sandbox.out.glob("*/report.folded")}
    assert written.read_text() == sandbox.probe("report", "--format", "folded").stdout


def test_a_paced_function_keeps_its_caller(build, sandbox):
    report = sandbox.check(build("durations/paced.c"))
    assert report.row("brief")["estimated"]
    stacks = {stack: ns for stack, ns in folded_stacks(sandbox) if stack[-1] == "brief"}
    assert max(stacks, key=stacks.get) == ("main", "caller", "brief")


def test_a_run_without_times_has_no_stacks(sandbox, program):
    assert sandbox.preloaded(program, env={"PROBE_TIMING": "count"}).status == 0
    result = sandbox.probe("report", "--format", "folded")
    assert result.stdout == "" and "no call was timed" in result.diagnostics[0]
