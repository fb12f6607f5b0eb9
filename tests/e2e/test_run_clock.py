"""`at` counts from the start of the run, in whichever process and on whichever clock."""

import struct

import pytest

SETTINGS = {"PROBE_FUNCS": "step", "PROBE_TXN": "t=step>step%return"}
SECOND = 10**9
# The error of the TSC's rate, which is measured.
TOLERANCE_NS = 200_000
# Offsets in profile_header and process_block.
STARTED_NS, HOST = 48, 56
LATEST_NS, PROCESS_STARTED_NS = 40, 48
HEADER_BYTES = 4096


@pytest.fixture
def relay(build):
    return build("processes/relay.c")


def word(data, at):
    return struct.unpack_from("Q", data, at)[0]


def record(sandbox, relay, name):
    """Returns the run, and for each pid the least and the most that its `at` can be."""
    result = sandbox.preloaded(relay, "a", "b", env={**SETTINGS, "PROBE_RUN": name})
    assert result.status == 0, result.stderr
    run = sandbox.out / name
    start = word(min(run.glob("*.probe")).read_bytes(), STARTED_NS)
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


def stamp(path):
    return int(path.name.split("-")[0].replace(".", ""))


def move_to_another_clock(path, host, shift_ns, wall_ns):
    """Returns the file as it would be with that host, monotonic clock and time of day."""
    data = bytearray(path.read_bytes())
    pid = int(path.stem.split("-")[1])
    (process,) = (at for at in range(HEADER_BYTES, len(data), HEADER_BYTES)
                  if struct.unpack_from("i", data, at + PROCESS_STARTED_NS + 8)[0] == pid
                  and word(data, at + PROCESS_STARTED_NS) >= word(data, STARTED_NS))
    for at in (STARTED_NS, process + LATEST_NS, process + PROCESS_STARTED_NS):
        struct.pack_into("Q", data, at, word(data, at) + shift_ns)
    if host:
        struct.pack_into("72s", data, HOST, host)
    # It is no longer sealed: `sealed_size` is the last copy of its length in the header.
    struct.pack_into("Q", data, data.rindex(struct.pack("Q", len(data)), 0, HEADER_BYTES), 0)
    path.unlink()
    path.with_name(f"{wall_ns // SECOND:011}.{wall_ns % SECOND:09}-{pid}.probe").write_bytes(data)
    return pid


@pytest.mark.parametrize(
    "host, shift_ns, later_ns",
    [(b"elsewhere", 86_400 * SECOND, SECOND), (b"elsewhere", SECOND // 2, SECOND),
     (None, -SECOND, 3600 * SECOND)],
    ids=["other-host", "other-host-booted-together", "after-a-reboot"])
def test_another_clock_is_placed_by_the_time_of_day(sandbox, relay, host, shift_ns, later_ns):
    run, bounds = record(sandbox, relay, "one")
    first, _, last = sorted(run.glob("*.probe"))
    began = word(last.read_bytes(), STARTED_NS) - word(first.read_bytes(), STARTED_NS)
    pid = move_to_another_clock(last, host, shift_ns, stamp(first) + later_ns)
    bounds[pid] = tuple(bound - began + later_ns for bound in bounds[pid])
    assert_within(sandbox.report(run).row("step")["slowest"], bounds)
