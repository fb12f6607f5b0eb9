"""A function that lies in several parts is one function, and ends in whichever part it returns."""

import re

import pytest
from harness import Toolchain

BLOCK_SECTIONS = {
    "pie": [],
    "non-pie": ["-fno-pie", "-no-pie"],
    "no-unwind-tables": ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"],
}

TIME_ALL = {"PROBE_TIMING": "all"}


def assert_joined(report):
    names = [row["name"] for row in report["functions"] + report["skipped"]]
    assert not [name for name in names if re.search(r"\w\.(cold|warm|eh|__part)\b", name)]


def with_block_sections(build, sandbox, source, flags=()):
    program = build(source, toolchain=Toolchain("clang"), flags=["-fbasic-block-sections=all", *flags])
    assert ".__part." in sandbox.run("nm", program).stdout
    return program


def assert_timed_whole(report, name):
    row = report.row(name)
    assert (row["timed"], row["lower_bound"]) == (row["calls"], False), name


def test_parts_join_their_function_and_clones_do_not(build, sandbox):
    report = sandbox.check_assembly(build.assembly("control_flow/fragments.S"), 300, env=TIME_ALL)
    assert_joined(report)
    assert_timed_whole(report, "split")


@pytest.mark.parametrize("flags", BLOCK_SECTIONS)
def test_basic_block_sections_are_timed_like_whole_functions(build, sandbox, flags):
    source = "control_flow/compiled_shapes.c"
    flags = ["-DLABELS_IN_SEVERAL_SECTIONS", *BLOCK_SECTIONS[flags]]
    whole = build(source, toolchain=Toolchain("clang"), flags=flags)
    expected = sandbox.check(whole, "everything", env=TIME_ALL)
    program = with_block_sections(build, sandbox, source, flags)
    report = sandbox.check(program, "everything", env=TIME_ALL)
    assert_joined(report)
    for row in expected["functions"]:
        if row["timed"] == row["calls"] and not row["lower_bound"]:
            assert_timed_whole(report, row["name"])


@pytest.mark.parametrize("scenario", ["through_frames", "rethrown"])
def test_landing_pads_in_a_part_of_their_own_belong_to_their_function(build, sandbox, scenario):
    source = "control_flow/exceptions.cpp"
    reports = [
        sandbox.check(program, scenario, env=TIME_ALL)
        for program in (build(source, toolchain=Toolchain("clang")), with_block_sections(build, sandbox, source))
    ]
    assert_joined(reports[1])
    whole, split = ({row["name"]: (row["timed"], row["unwound"]) for row in each["functions"]} for each in reports)
    assert split == whole


def test_stripped_blocks_are_not_taken_for_functions(build, sandbox, setting):
    """A block of a leaf function has a function's frame, and may have live data below it."""
    source, flags = "control_flow/compiled_shapes.c", ["-DLABELS_IN_SEVERAL_SECTIONS", "-s"]
    counts = []
    for more in [], ["-fbasic-block-sections=all"]:
        program = build(source, toolchain=Toolchain("clang"), flags=[*flags, *more])
        sandbox.compare(program, "everything", env=setting)
        rows = sandbox.report()["functions"]
        counts.append(sorted(row["calls"] for row in rows if row["module"] == program.name))
    assert counts[0] == counts[1]
