"""`probe latency` has perf's rows, and puts calls of known lengths into them."""
import re

import pytest

US, MS = 10**3, 10**6


@pytest.fixture
def record(build, sandbox):
    """Gives each call's time as the program saw it from inside, and from outside."""
    library = build("durations/library.c", flags=["-shared", "-fPIC"], name="libspin.so")
    program = build("durations/durations.c", "durations/wrappers.S", flags=[library])

    def run(durations, **env):
        result = sandbox.preloaded(program, "spin", *durations,
                                   env={"PROBE_FUNCS": "spin,parent", **env})
        assert result.status == 0
        return [(int(line.split()[0]), int(line.split()[2]))
                for line in result.stdout.splitlines()[1:]]

    return run


def latency(sandbox, *flags, function="spin"):
    result = sandbox.probe("latency", function, *flags)
    assert result.status == 0, result.stderr
    rows = re.findall(r"^(  .*) \| +(\d+) \| (#*) *\|$", result.stdout, re.M)
    counts = {label: int(count) for label, count, _ in rows}
    total = sum(counts.values())
    assert all(len(bar) == 46 * int(count) // total for _, count, bar in rows)
    assert not rows or f"       count: {total:20}\n" in result.stdout
    return counts, result.stdout


def assert_count(count, calls, low, high):
    surely = sum(low * 1.02 < inside and outside < high / 1.02 for inside, outside in calls)
    possibly = sum(low / 1.02 < outside and inside < high * 1.02 for inside, outside in calls)
    assert surely <= count <= possibly


def test_rows_double_as_in_perf(sandbox, record):
    calls = record([10 * US] * 30 + [700 * US] * 9 + [1500 * US] * 2)
    counts, text = latency(sandbox)
    assert text.startswith("#   DURATION     |      COUNT | GRAPH" + " " * 42 + "|\n")
    assert (len(counts), sum(counts.values()), list(counts)[-1]) == (22, 41, "     1 - ...   s")
    assert_count(counts["     8 -   16 us"], calls, 8 * US, 16 * US)
    assert_count(counts["   512 - 1024 us"], calls, 512 * US, 1024 * US)
    assert_count(counts["     1 -    2 ms"], calls, 1024 * US, 2048 * US)
    assert "# statistics  (in usec)" in text and "p99" in text and "finer" not in text
    assert latency(sandbox, "--hide-empty")[0] == {key: n for key, n in counts.items() if n}


def test_linear_rows_have_a_row_below_the_minimum_and_one_for_overflow(sandbox, record):
    calls = record([100 * US] * 5 + [300 * US] * 7 + [6 * MS] * 2)
    counts, _ = latency(sandbox, "--bucket-range", 200, "--min-latency", 250, "--max-latency", 5000)
    assert len(counts) == 25 and {"   850 - 1050 us", "  1.05 - 1.25 ms"} <= set(counts)
    assert_count(counts["     0 -  250 us"], calls, 0, 250 * US)
    assert_count(counts["   250 -  450 us"], calls, 250 * US, 450 * US)
    assert_count(counts["  4.85 - ...  ms"], calls, 4850 * US, 10**12)


def test_call_of_over_2_to_the_32_ns_that_equals_the_minimum_is_in_the_first_row(sandbox, record):
    record([2**32 + MS])
    ns = int(re.search(r"min time: +(\d+)", latency(sandbox, "-n")[1])[1])
    assert ns > 2**32
    for least, row in ((ns, 0), (ns - 1, 1)):
        counts, _ = latency(sandbox, "-n", "--bucket-range", 1000, "--min-latency", least)
        assert list(counts.values()).index(1) == row


@pytest.mark.parametrize("trace", ["off", "all"])
def test_rows_finer_than_the_record_are_marked_unless_there_is_a_trace(sandbox, record, trace):
    calls = record([1001500] * 20 + [1005500] * 20, PROBE_TRACE=trace)
    counts, text = latency(sandbox, "--bucket-range", 1, "--min-latency", 1000)
    assert sum(counts.values()) == 40
    assert ("finer" in text, "from the trace" in text) == (trace == "off", trace == "all")
    if trace == "all":
        assert counts["  1.001 - 1.002 ms"] >= sum(
            1001200 < inside and outside < 1001900 for inside, outside in calls)
        assert counts["  1.003 - 1.004 ms"] <= sum(
            1002800 < outside and inside < 1004200 for inside, outside in calls)


def test_paced_function_is_marked_and_its_count_is_exact(build, sandbox):
    calls = sandbox.check(build("durations/hot.c")).calls("hot")
    counts, text = latency(sandbox, "-n", function="hot@exe")
    assert sum(counts.values()) == calls and "Estimated by pacing" in text


def test_cxx_name_needs_no_parameters(build, sandbox):
    sandbox.preloaded(build("selectors/overloads.cpp"), env={"PROBE_TIMING": "all"})
    report = sandbox.report()
    name = next(row["name"] for row in report["functions"] if "::" in row["name"]
                and not re.search("[ <]|operator|^[(]", row["name"].split("(")[0])).split("(")[0]
    assert sum(latency(sandbox, function=name)[0].values()) == report.calls(name)


def test_no_timed_calls_and_bad_edges(sandbox, record):
    record([US])
    assert latency(sandbox, function="parent")[1] == "No data found\n"
    assert len(latency(sandbox, "--bucket-range", 0)[0]) == 22
    for words, said in ((["spn"], "nearest is 'spin'"),
                        (["spin", "--min-latency=5", "--bucket-range=0"], "need a --bucket-range"),
                        (["spin", "--bucket-range=5", "--min-latency=50", "--max-latency=9"], "least"),
                        (["spin", "--bucket-range=-1"], "whole number")):
        result = sandbox.probe("latency", *words)
        assert result.status == 2 and said in result.stderr
