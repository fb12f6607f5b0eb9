"""`at` counts from the start of the run, in whichever process and on whichever clock."""

import archives
import pytest

SETTINGS = {"PROBE_FUNCS": "step", "PROBE_TXN": "t=step>step%return"}
SECOND = 10**9
# The error of the TSC's rate, which is measured.
TOLERANCE_NS = 200_000


@pytest.fixture
def relay(build):
    return build("processes/relay.c")


def program_of(path):
    return archives.items(path)[0]


def record(sandbox, relay, name):
    """Returns the run, and for each pid the least and the most that its `at` can be."""
    result = sandbox.preloaded(relay, "a", "b", env={**SETTINGS, "PROBE_RUN": name})
    assert result.status == 0, result.stderr
    run = sandbox.out / name
    start = program_of(min(run.glob("*.probe"))).started_ns
    lines = [map(int, line.split()) for line in result.stdout.splitlines()]
    return run, {pid: (before - start, after - start) for pid, before, after in lines}


def assert_within(calls, bounds):
    assert {call["pid"] for call in calls} == set(bounds)
    for call in calls:
        least, most = bounds[call["pid"]]
        assert least - TOLERANCE_NS <= call["at_ns"] <= most + TOLERANCE_NS


def test_calls_and_transactions_of_children(sandbox, relay):
    run, bounds = record(sandbox, relay, "one")
    report = sandbox.report(run)
    assert len(bounds) == 3
    assert_within(report.row("step")["slowest"], bounds)
    assert_within([slow for row in report["transactions"] for slow in row["slowest"]], bounds)


def test_a_filter_does_not_move_the_start(sandbox, relay):
    run, bounds = record(sandbox, relay, "one")
    last = list(bounds)[-1]
    assert_within(sandbox.report(run, "--pid", last).row("step")["slowest"], {last: bounds[last]})


def test_merged_runs_count_each_from_its_own_start(sandbox, relay):
    (first, early), (second, late) = (record(sandbox, relay, name) for name in ("one", "two"))
    calls = sandbox.report(first, second).row("step")["slowest"]
    assert len(calls) == 5
    assert_within(calls, {call["pid"]: {**early, **late}[call["pid"]] for call in calls})


def move_to_another_clock(path, host, shift_ns, wall_ns):
    """Makes the file what it would be with that host, monotonic clock and time of day."""
    program, *rest = archives.items(path)
    (process,) = archives.of_kind(rest, "Process")
    program.started_ns += shift_ns
    process.started_ns += shift_ns
    process.ended_ns += shift_ns
    program.machine.host = host or program.machine.host
    program.wall_ns = wall_ns
    archives.write(path, [program, *rest])
    return process.pid


@pytest.mark.parametrize(
    "host, shift_ns, later_ns",
    [("elsewhere", 86_400 * SECOND, SECOND), ("elsewhere", SECOND // 2, SECOND),
     (None, -SECOND, 3600 * SECOND)],
    ids=["other-host", "other-host-booted-together", "after-a-reboot"])
def test_another_clock_is_placed_by_the_time_of_day(sandbox, relay, host, shift_ns, later_ns):
    run, bounds = record(sandbox, relay, "one")
    first, _, last = sorted(run.glob("*.probe"))
    began = program_of(last).started_ns - program_of(first).started_ns
    pid = move_to_another_clock(last, host, shift_ns, program_of(first).wall_ns + later_ns)
    bounds[pid] = tuple(bound - began + later_ns for bound in bounds[pid])
    assert_within(sandbox.report(run).row("step")["slowest"], bounds)
