"""Reported times agree with what the program measured for the very same calls.

Noise lengthens a call for both. Medians are compared directly; every other statistic must lie
between its value as seen from inside the function and as seen from its caller.
"""
import math
import statistics
from dataclasses import dataclass
from pathlib import Path

import pytest

US, MS, SECOND = 10**3, 10**6, 10**9
SLACK_NS = 30
# Odd numbers of calls, so that every definition of the median gives the same one.
CALLS = {US: 4001, 10 * US: 1001, 100 * US: 301, MS: 51, 30 * MS: 5, SECOND: 1}
PERCENTILES = {"min_ns": 0, "p50_ns": 0.5, "p90_ns": 0.9, "p95_ns": 0.95, "p99_ns": 0.99,
               "p999_ns": 0.999, "max_ns": 1}


@dataclass
class Measured:
    own: list
    child: list
    outer: list

    @classmethod
    def parse(cls, output):
        first, *lines = output.splitlines()
        own, child, outer = zip(*(map(int, line.split()) for line in lines))
        # A function also holds what precedes its first timestamp and follows its last: one read.
        return cls([ns + int(first) for ns in own], list(child), list(outer))


@pytest.fixture
def measure(build, sandbox):
    library = build("durations/library.c", flags=["-shared", "-fPIC"], name="libspin.so")
    program = build("durations/durations.c", "durations/wrappers.S", flags=[library])

    def run(function, durations, **env):
        result = sandbox.preloaded(program, function, *durations,
                                   env={"PROBE_FUNCS": function, **env})
        assert (result.status, result.diagnostics) == (0, [])
        return sandbox.report(), Measured.parse(result.stdout)

    return run


def assert_median(row, measured):
    assert row["calls"] == row["timed"] == len(measured.own)
    assert not row["lower_bound"] and not row["estimated"]
    assert row["p50_ns"] == pytest.approx(statistics.median(measured.own), rel=0.02, abs=SLACK_NS)


def assert_between(value, low, high, tolerance=0.02):
    assert low * (1 - tolerance) - SLACK_NS <= value <= high * (1 + tolerance) + SLACK_NS


@pytest.mark.parametrize("ns", CALLS)
@pytest.mark.parametrize("function", ["spin", "tail_direct", "tail_plt"])
def test_known_duration_reads_within_2_percent_or_30_ns(measure, function, ns):
    report, measured = measure(function, [ns] * CALLS[ns])
    assert_median(report.row(function), measured)
    assert len(report["functions"]) == 1


def test_time_runs_to_the_end_of_a_chain_of_tail_calls(measure):
    report, measured = measure("tail_twice", [MS] * CALLS[MS])
    assert_median(report.row("tail_twice"), measured)


@pytest.mark.parametrize("wrapper, callee", [("tail_direct", "spin"), ("tail_plt", "library_spin")])
def test_probed_tail_callee_is_called_and_owns_the_time(measure, wrapper, callee):
    report, measured = measure(wrapper, [MS] * CALLS[MS], PROBE_FUNCS=f"{wrapper},{callee}")
    assert_median(report.row(wrapper), measured)
    assert_median(report.row(callee), measured)
    assert_between(report.row(callee)["self_ns"], sum(measured.own), sum(measured.outer))
    assert_between(report.row(wrapper)["self_ns"] + sum(measured.own), sum(measured.own),
                   sum(measured.outer))


@pytest.mark.parametrize("funcs", ["parent,spin", "*"])
def test_self_time_leaves_out_a_probed_child(measure, funcs):
    report, measured = measure("parent", [MS] * 21, PROBE_FUNCS=funcs)
    own, child, outer = sum(measured.own), sum(measured.child), sum(measured.outer)
    parent, spin = report.row("parent"), report.row("spin")
    assert_between(parent["total_ns"], own + child, outer)
    assert_between(parent["self_ns"], own, outer - child)
    assert_between(spin["total_ns"], child, outer - own)
    assert spin["self_ns"] == pytest.approx(spin["total_ns"], rel=0.001)


def test_self_time_includes_an_unprobed_child(measure):
    report, measured = measure("parent", [MS] * 21)
    assert_between(report.row("parent")["self_ns"], sum(measured.own + measured.child),
                   sum(measured.outer))


def test_recursion_is_not_counted_twice(measure):
    report, measured = measure("recurse", [200 * US] * 20)
    row = report.row("recurse")
    assert row["calls"] == 20 * 10
    assert_between(row["total_ns"], sum(measured.own), sum(measured.outer))
    assert_between(row["self_ns"], sum(measured.own), sum(measured.outer))


def test_percentiles_are_within_1_percent(measure):
    count = 3001
    # 10 us to 1 ms, evenly on a log scale, in a scattered order.
    durations = [round(10 * US * 100 ** (i * 1009 % count / count)) for i in range(count)]
    report, measured = measure("spin", durations)
    row, own, outer = report.row("spin"), sorted(measured.own), sorted(measured.outer)
    for field, share in PERCENTILES.items():
        rank = share * (count - 1)
        assert_between(row[field], own[math.floor(rank)], outer[math.ceil(rank)], tolerance=0.01)
    assert_between(row["mean_ns"], statistics.mean(own), statistics.mean(outer), tolerance=0.001)

    # Two series' deviations differ by no more than the root mean square of their differences.
    gaps = [(after - inside) ** 2 for inside, after in zip(measured.own, measured.outer)]
    deviation, doubt = statistics.pstdev(own), math.sqrt(statistics.mean(gaps))
    assert_between(row["stddev_ns"], deviation - doubt, deviation + doubt, tolerance=0.01)


def test_minimum_and_maximum_are_not_rounded_to_a_bucket(measure):
    report, measured = measure("spin", [7_777_777, 12_345_678, 23_456_789])
    for field, pick in (("min_ns", min), ("max_ns", max)):
        assert_between(report.row("spin")[field], pick(measured.own), pick(measured.outer), 0.0005)


@pytest.mark.parametrize("ns", [100 * US, 30 * MS])
def test_kernel_clock_gives_the_same_times_and_is_named(measure, ns):
    report, measured = measure("spin", [ns] * CALLS[ns], PROBE_CLOCK="kernel")
    assert report["clock"]["source"] == "kernel"
    assert_median(report.row("spin"), measured)


def test_invariant_tsc_is_the_default_and_its_rate_and_cost_are_shown(measure):
    if not {"constant_tsc", "nonstop_tsc"} <= set(Path("/proc/cpuinfo").read_text().split()):
        pytest.skip("no invariant TSC")
    clock = measure("spin", [MS])[0]["clock"]
    assert clock["source"] == "tsc"
    assert 5e8 < clock["hz"] < 1e10
    assert clock["probe_cost_ns"] > 0
