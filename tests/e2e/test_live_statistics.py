"""`probe ctl PID reset` and `snapshot`."""

import contextlib
import json
import re
import subprocess
import time
from pathlib import Path

import pytest
from harness import LIBPROBE

MILLISECOND = 1_000_000
MODES = {
    "default": {},
    "named": {"PROBE_FUNCS": "main,work,tick"},
    "time-all": {"PROBE_TIMING": "all"},
    "count": {"PROBE_TIMING": "count"},
}


class Orders:
    def __init__(self, sandbox, process):
        self.sandbox = sandbox
        self.process = process

    def do(self, line):
        print(line, file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "done\n"

    def ctl(self, verb):
        """Returns the path that the command names."""
        result = self.sandbox.probe("ctl", self.process.pid, verb)
        assert result.status == 0, result.stderr
        return Path(result.stdout.split(": ", 1)[1].strip())

    def end(self):
        self.process.communicate(timeout=60)
        assert self.process.returncode == 0


@pytest.fixture
def orders(build, sandbox):
    program = build("live_statistics/orders.c")
    with contextlib.ExitStack() as stack:

        def start(**env):
            env["LD_PRELOAD"] = LIBPROBE
            started = sandbox.start(program, env=env, stdin=subprocess.PIPE)
            return Orders(sandbox, stack.enter_context(started))

        yield start


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("later_calls", [3, 100_000])
def test_a_reset_leaves_exactly_the_later_calls(orders, sandbox, mode, later_calls):
    program = orders(**MODES[mode])
    for _ in range(2):
        program.do("work 70001 0")
        program.ctl("reset")
        assert not sandbox.report().rows("work")
        program.do(f"work {later_calls} 0")
        sandbox.report().assert_counts({"work": later_calls, "tick": 2 * later_calls})
    program.end()
    report = sandbox.report()
    report.assert_counts({"work": later_calls, "tick": 2 * later_calls})
    assert report.row("work")["total_ns"] != 0
    assert report["warnings"] == []


def test_a_reset_forgets_durations_and_slowest_calls(orders, sandbox):
    program = orders(PROBE_FUNCS="main,work", PROBE_ARGS="work(arg1)", PROBE_TRACE="all")
    program.do("work 1 900000")
    program.do("work 100 0")
    program.ctl("reset")
    start = time.monotonic_ns()
    program.do("work 4 1000")
    elapsed_ns = time.monotonic_ns() - start
    program.end()
    report = sandbox.report()
    work = report.row("work")
    assert MILLISECOND < work["min_ns"] <= work["p50_ns"] <= work["max_ns"] < elapsed_ns
    assert [call["args"] for call in work["slowest"]] == [[1000]] * 4
    latency = sandbox.probe("latency", "work").stdout
    assert re.search(r"count: +4\n", latency), latency


def test_a_call_that_is_open_at_a_reset_carries_on_without_a_duration(orders, sandbox):
    program = orders(PROBE_FUNCS="main,work")
    program.do("work 1 900000")
    program.ctl("reset")
    program.do("work 2 1000")
    program.end()
    report = sandbox.report()
    main = report.row("main")
    assert (main["calls"], main["timed"], main["max_ns"]) == (1, 0, None)
    assert main["total_ns"] == pytest.approx(main["self_ns"] + report.row("work")["total_ns"], 0.01)


def test_a_reset_covers_transactions_and_forked_processes(orders, sandbox):
    program = orders(PROBE_FUNCS="work", PROBE_TXN="job=work>tick>work%return")
    program.do("work 3000 0")
    program.do("fork")
    program.do("work 3000 0")
    program.ctl("reset")
    for total in (10, 2010):
        program.do(f"work {total - sandbox.report().calls('work')} 0")
        (job,) = sandbox.report()["transactions"]
        assert (job["count"], job["incomplete"]) == (total, 0)


def test_a_snapshot_is_a_run_that_stays_as_it_was(orders, sandbox):
    program = orders(PROBE_FUNCS="work,tick", PROBE_REPORT="json", PROBE_TXN="job=work>work%return")
    program.do("work 1234 0")
    snapshot = program.ctl("snapshot")
    program.do("work 1000 0")
    program.ctl("reset")
    program.do("work 7 0")
    program.end()
    report = sandbox.report(snapshot)
    report.assert_counts({"work": 1234, "tick": 2468})
    assert report["transactions"][0]["count"] == 1234
    assert report.row("work")["slowest"][0]["stack"][0] == "main"
    assert json.loads((snapshot / "report.json").read_text())["functions"] == report["functions"]
    sandbox.report().assert_counts({"work": 7})


def test_a_snapshot_holds_a_busy_flight_recorder(orders, sandbox):
    program = orders(PROBE_FUNCS="work,tick", PROBE_TRACE="last:256K")
    program.do("busy")
    program.do("work 20 1000")
    for _ in range(3):
        snapshot = program.ctl("snapshot")
        assert sandbox.report(snapshot).calls("work") == 20
        timeline = sandbox.folder / "timeline"
        result = sandbox.probe("report", snapshot, "--format", "perfetto", "-o", timeline)
        assert result.status == 0, result.stderr
    assert timeline.stat().st_size > 10_000
