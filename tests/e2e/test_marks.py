"""A figure has the same mark in every view. Stored runs have the same figures on every machine."""

import re
import shutil

from stored_runs import FIXTURES

TIME = r"([~>]?)<?[\d.]+ (?:ns|us|ms|s)\b"


def unpack(sandbox, name):
    shutil.unpack_archive(FIXTURES / "format-1" / f"{name}.tar.xz", sandbox.folder)
    return sandbox.folder / "run"


def marks_in(line):
    return re.findall(TIME, line)


def marks_of_row(text, name):
    return marks_in(next(line for line in text.splitlines() if re.search(rf"  {name}\b", line)))


def test_a_thread_that_holds_a_lower_bound_is_one(sandbox):
    text = sandbox.probe("report", unpack(sandbox, "longjmp"), "--view", "threads").stdout
    assert marks_in(text.splitlines()[1]) == [">"]


def test_callers_and_the_tree_mark_a_function_as_the_table_does(sandbox):
    run, name = unpack(sandbox, "counters"), "work_with_loose_ends"
    own, total, *_ = marks_of_row(sandbox.probe("report", run).stdout, name)
    assert (total, own) == ("~", "")
    heading = sandbox.probe("report", run, "--callers", name).stdout.splitlines()[0]
    assert marks_in(heading) == [total, own]
    assert marks_of_row(sandbox.probe("report", run, "--view", "tree").stdout, name) == [total, own]


def test_a_context_that_holds_an_estimate_is_one(sandbox):
    text = sandbox.probe("report", unpack(sandbox, "kernel-clock"), "--view", "tree").stdout
    above = []
    rows = re.findall(rf"^ *[\d.]+ +{TIME} .*\d  ( *)\w", text, re.M)
    for mark, indent in rows:
        above[len(indent) // 2 :] = [mark]
        assert mark != "~" or set(above) == {"~"}
    assert "~" in [mark for mark, indent in rows if indent]


def test_diff_marks_a_total_that_is_a_lower_bound(sandbox):
    run = unpack(sandbox, "longjmp")
    name = next(
        row["name"]
        for row in sandbox.report(run)["functions"]
        if row["lower_bound"] and row["total_ns"] and not row["total_estimated"]
    )
    text = sandbox.probe("diff", run, run, "--top", "all").stdout
    assert marks_of_row(text, name)[-2:] == [">", ">"]
