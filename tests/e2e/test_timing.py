"""PROBE_TIMING: which calls are timed, and how reports say so. Counts are always exact."""
import subprocess

import pytest
from harness import LIBPROBE, TIMEOUT_SECONDS

HOT = "durations/hot.c"


def text_row(sandbox, name):
    """The function's line of the text report, and the whole report."""
    text = sandbox.probe("report").stdout
    (line,) = [line for line in text.splitlines() if name in line.split() and "5,000,000" in line]
    return line, text


@pytest.mark.parametrize("env", [{"PROBE_FUNCS": "hot"}, {"PROBE_FUNCS": "*,hot"},
                                 {"PROBE_TIMING": "all"}], ids=str)
def test_hot_function_is_always_timed_on_request(build, sandbox, env):
    row = sandbox.check(build(HOT), env=env).row("hot")
    assert row["timed"] == row["calls"]
    assert not row["estimated"]
    assert "~" not in text_row(sandbox, "hot")[0]


def test_hot_function_of_a_glob_is_paced_marked_and_counted_exactly(build, sandbox):
    row = sandbox.check(build(HOT)).row("hot")
    assert 0 < row["timed"] < row["calls"] / 2
    assert row["estimated"] and row["total_estimated"] and row["self_estimated"]
    line, text = text_row(sandbox, "hot")
    words = line.split()
    times = [number for number, unit in zip(words, words[1:]) if unit in ("ns", "us", "ms", "s")]
    assert len(times) >= 8 and all(time.startswith("~") for time in times), line
    assert "5,000,000" in words
    assert "~ estimated" in text


def test_paced_function_is_timed_again_once_it_turns_slow(build, sandbox):
    with sandbox.start(build("durations/phases.c"), env={"LD_PRELOAD": LIBPROBE},
                       stdin=subprocess.PIPE) as process:
        assert process.stdout.readline() == "waiting\n"
        report = sandbox.report()
        # Slow is 64 times what timing a call costs, and one that finds the caches cold costs many probes.
        slow_ns = round(64 * 32 * report["clock"]["probe_cost_ns"])
        process.communicate(f"{slow_ns}\n", timeout=TIMEOUT_SECONDS)
    short = report.row("changeable")
    both = sandbox.report().row("changeable")
    assert (short["calls"], both["calls"] - short["calls"]) == (2_000_000, 10_000)
    assert short["timed"] < short["calls"] / 10
    assert both["timed"] - short["timed"] > 5_000


def test_paced_function_that_turns_slow_keeps_its_time(build, sandbox):
    result = sandbox.compare(build("durations/turning.c"))
    report = sandbox.report()
    report.assert_counts(result.calls)
    assert report.row("changeable")["total_ns"] > 0.5 * result.measured["all_ns"]
    assert report.row("changeable")["max_ns"] > 0.9 * result.measured["long_ns"]


def test_a_burst_of_a_hundred_calls_is_timed_in_a_busy_program(build, sandbox):
    row = sandbox.check(build("durations/turning.c")).row("occasional")
    assert row["timed"] == 100 and not row["estimated"]


@pytest.mark.parametrize("where", [[], ["thread"]], ids=["first thread", "later thread"])
def test_rare_long_calls_of_a_paced_function_are_found(build, sandbox, toolchain, where):
    result = sandbox.compare(build("durations/rare.c", toolchain=toolchain), *where)
    report = sandbox.report()
    report.assert_counts(result.calls)
    mean_long_ns = result.measured["long_ns"]
    for name in ("wrapper", "statement", "execute"):
        row = report.row(name)
        assert row["estimated"] and not row["unwound"] and not row["unfinished"]
        # The program's own figure includes the probes in the short calls.
        assert row["max_ns"] > mean_long_ns / 4, name
        assert row["total_ns"] > 6 * mean_long_ns / 4, name


def test_counting_leaves_every_time_null(build, sandbox):
    row = sandbox.check(build(HOT), env={"PROBE_TIMING": "count"}).row("hot")
    assert row["timed"] == 0
    assert {value for field, value in row.items() if field.endswith("_ns")} == {None}
    assert set(text_row(sandbox, "hot")[0].split()) <= {"-", "5,000,000", "hot"}
