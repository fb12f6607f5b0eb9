"""probe top, as plain lines and in a terminal, and probe report on a run in progress."""

import contextlib
import os
import re
import signal
import subprocess
import urllib.request
from dataclasses import dataclass

import pytest
import servers
from harness import LIBPROBE, PROBE, THOROUGH
from terminal import terminal

UNITS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}


def number(cell):
    value, _, unit = cell.lstrip("~<>").replace(",", "").partition(" ")
    return float(value) * UNITS.get(unit, 1)


@dataclass
class Table:
    lines: list

    @property
    def seconds(self):
        return number(re.search(r"over (\S+ \S+)", self.lines[0])[1]) / 1e9

    @property
    def rows(self):
        """Each function's cells, by title. Two spaces lie between cells."""
        titles = self.lines[1].replace("*", "").split()
        cells = (re.split(r"\s{2,}", line.strip()) for line in self.lines[2:])
        rows = [dict(zip(titles, row)) for row in cells if re.fullmatch(r"~?[\d.,-]+", row[0])]
        return {row["FUNCTION"]: row for row in rows if "FUNCTION" in row}

    def calls(self, name):
        return number(self.rows[name]["CALLS/S"]) * self.seconds if name in self.rows else 0


def read_table(top):
    lines = list(iter(lambda: top.stdout.readline().rstrip("\n"), ""))
    assert lines, top.stderr.read()
    return Table(lines)


def tables_until(top, name, calls):
    """The tables that have the function, up to the one that brings it to that many calls."""
    tables = []
    for _ in range(300):
        table = read_table(top)
        tables += [table] if name in table.rows else []
        if sum(table.calls(name) for table in tables) > calls * 0.97:
            break
    assert sum(table.calls(name) for table in tables) == pytest.approx(calls, rel=0.03)
    return tables


def ask(process, line):
    """Returns the numbers that the service prints as it obeys. The last is its process id."""
    print(line, file=process.stdin, flush=True)
    return [int(word) for word in process.stdout.readline().split()]


def tell(process, line):
    return ask(process, line)[-1]


@pytest.fixture
def program(build):
    return build("top/service.c")


@pytest.fixture
def start(sandbox, program):
    with contextlib.ExitStack() as stack:

        def start_service(*command, **settings):
            env = {"LD_PRELOAD": LIBPROBE, "PROBE_FUNCS": "work_*", "PROBE_QUIET": 1, **settings}
            options = {"env": env, "stdin": subprocess.PIPE}
            process = stack.enter_context(sandbox.start(*(command or [program]), **options))
            tell(process, "call 0")
            return process

        yield start_service


@contextlib.contextmanager
def watching(sandbox, pid, *flags):
    with sandbox.start(PROBE, "top", pid, "--interval", "0.1", *flags) as top:
        read_table(top)
        yield top


def test_a_table_has_only_the_calls_of_its_interval(sandbox, start):
    service = start(PROBE_TIMING="all")
    tell(service, "call 20 5000")
    with watching(sandbox, service.pid) as top:
        assert read_table(top).lines[1:] == ["No probed function was called in this interval."]
        for calls, microseconds in [(1000, 20), (50, 1000), (2000, 2)]:
            own = sorted(ask(service, f"time {calls} {microseconds}")[:-1])
            tables = tables_until(top, "work_varied", calls)
            table = max(tables, key=lambda table: table.calls("work_varied"))
            row = table.rows["work_varied"]
            percentiles = [number(row[title]) for title in ("P50", "P90", "P99", "P99.9", "MAX")]
            assert percentiles == sorted(percentiles)
            # At worst the table has the longest of the calls that the service measured.
            highest_median = own[-max(int(0.48 * table.calls("work_varied")), 1)]
            assert 950 * microseconds < percentiles[0] <= 1.02 * highest_median
            assert percentiles[-1] <= 1.02 * own[-1]
            assert row["SELF%"] == "100.0"
            assert not any("~" in cell for cell in row.values())


def test_a_reset_spoils_only_its_own_interval(sandbox, start):
    service = start(PROBE_TIMING="all")
    tell(service, "call 500 1")
    with watching(sandbox, service.pid) as top:
        assert sandbox.probe("ctl", service.pid, "reset").status == 0
        assert any("were reset" in read_table(top).lines[1] for _ in range(300))
        tell(service, "call 100 1")
        tables_until(top, "work_varied", 100)


def test_a_function_that_is_added_appears(sandbox, start):
    service = start(PROBE_FUNCS="work_brief")
    with watching(sandbox, service.pid) as top:
        assert sandbox.probe("ctl", service.pid, "add", "work_varied").status == 0
        tell(service, "call 100 1")
        tables_until(top, "work_varied", 100)


def test_estimates_are_marked_and_gaps_are_not_zeros(sandbox, start):
    paced, counted = start(), start(PROBE_TIMING="count")
    for service, mark in [(paced, "~"), (counted, "-")]:
        tell(service, "rush 1")
        with watching(sandbox, service.pid) as top:
            tables = (read_table(top) for _ in range(300))
            table = next(table for table in tables if table.calls("work_hot") > 1e5)
        service.kill()
        row = table.rows["work_hot"]
        assert {row[title][0] for title in ("SELF%", "TOTAL%", "P50", "MAX")} == {mark}
        assert any(line.startswith(mark + " ") for line in table.lines)
        assert table.calls("work_hot") == pytest.approx(3 * table.calls("work_outer"), rel=0.05)


@pytest.mark.parametrize("how", ["fork", "exec"])
def test_children_that_come_and_go_are_counted(sandbox, start, how):
    service = start()
    tell(service, f"{how} 70")  # so many that the ended ones are dropped from later readings
    with watching(sandbox, service.pid) as top:
        tell(service, f"{how} 20")
        tables_until(top, "work_varied", 20)


def test_other_processes_of_the_run_are_not_counted(sandbox, start):
    watched, other = start(PROBE_RUN="job"), start(PROBE_RUN="job")
    tell(other, "serve 1")
    with watching(sandbox, watched.pid) as top:
        tell(watched, "call 100 1")
        assert all(len(table.rows) == 1 for table in tables_until(top, "work_varied", 100))


def test_a_servers_workers_are_counted(sandbox):
    name = "ngx_http_process_request"
    env = {**sandbox.environment, "LD_PRELOAD": str(LIBPROBE), "PROBE_FUNCS": name}
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with servers.nginx(sandbox.folder, env) as port:
        with watching(sandbox, int((sandbox.folder / "nginx.pid").read_text())) as top:
            for _ in range(100):
                direct.open(f"http://{servers.LOOPBACK}:{port}/").read()
            assert "nginx (3 processes)" in tables_until(top, name, 100)[-1].lines[0]


def test_the_id_of_probe_run_stands_for_its_program(sandbox, program):
    with sandbox.start(PROBE, "run", "--", program, stdin=subprocess.PIPE) as launcher:
        assert tell(launcher, "call 0") != launcher.pid
        with watching(sandbox, launcher.pid) as top:
            tell(launcher, "call 100 1")
            tables_until(top, "work_varied", 100)


@pytest.mark.parametrize("ending", ["exit", "kill"])
def test_it_ends_with_the_process_and_shows_the_last_calls(sandbox, start, ending):
    service = start()
    with watching(sandbox, service.pid) as top:
        tell(service, "call 10 1")
        service.stdin.close() if ending == "exit" else service.kill()
        output = top.stdout.read()
        assert top.wait() == 0
    assert "work_varied" in output
    run = re.search(rf"Process {service.pid} has ended.*probe report (\S+)\n$", output)[1]
    assert sandbox.report(run).calls("work_varied") == 10


def test_flags_choose_and_order_the_lines(sandbox, start):
    service = start(PROBE_TIMING="all")
    tell(service, "serve 1")

    def names(*flags, seconds=0.2):
        result = sandbox.probe("top", service.pid, "-d", seconds, "--count", 2, *flags)
        assert (result.status, result.stderr) == (0, "")
        first, _, rest = result.stdout.split("\n\n")
        assert not rest and "\x1b" not in result.stdout
        table = Table(first.splitlines())
        has_whole_round = table.calls("work_brief") > 25 or table.calls("work_lengthy") > 2.5
        return list(table.rows) if has_whole_round else names(*flags, seconds=2 * seconds)

    assert names("--sort", "calls") == ["work_brief", "work_lengthy"]
    assert names("--sort", "p50", "--top", 1) == ["work_lengthy"]
    assert names("--filter", "WORK*@service, !length") == ["work_brief"]


@pytest.mark.parametrize(
    "arguments, message",
    [
        ([], "needs one process id"),
        (["nginx"], "not a process id"),
        ([2**31 - 1], "there is no process"),
        ([1, "--interval", "0"], "from 0.01"),
        ([1, "--interval", "nan"], "from 0.01"),
        ([1, "--count", "0"], "--count"),
        ([1, "--sort", "p98"], "p90"),
    ],
)
def test_mistakes_are_named(sandbox, arguments, message):
    result = sandbox.probe("top", *arguments)
    assert result.status == 2 and message in result.stderr


def test_a_process_that_is_not_profiled_gets_the_remedy(sandbox):
    with sandbox.start("sleep", 60) as process:
        result = sandbox.probe("top", process.pid)
    assert result.status == 2 and f"probe attach {process.pid}" in result.stderr


def names_on(lines):
    return list(Table(lines).rows) if len(lines) > 2 else []


def test_keys_sort_filter_select_and_quit(sandbox, start):
    service = start(PROBE_TIMING="all")
    tell(service, "serve 1")
    with terminal(sandbox, PROBE, "top", service.pid, "-d", "0.2") as screen:
        screen.wait_for(lambda lines: names_on(lines) == ["work_lengthy", "work_brief"])
        screen.press(">", "Right")
        screen.wait_for("*CALLS/S")
        screen.wait_for(lambda lines: names_on(lines) == ["work_brief", "work_lengthy"])

        screen.press("Down")
        screen.wait_for(lambda lines: "\x1b[7m" in lines[3] and "work_lengthy" in lines[3], True)
        screen.press("f")
        screen.wait_for("FROZEN")
        lines = screen.wait_for("work_lengthy  service")
        bars = re.findall(r"(\S+ .?s) - +\S+ .?s +<?([\d.]+)%", "\n".join(lines))
        assert number(bars[0][0]) > 2.9e6
        assert sum(float(share) for _, share in bars) == pytest.approx(100, abs=1)
        screen.press("h")
        screen.wait_for(lambda lines: not any("#" in line for line in lines))

        screen.press("f", "/", "BRIEq")
        screen.wait_for("matches the filter")
        screen.press("BSpace", "Enter")
        screen.wait_for(lambda lines: names_on(lines) == ["work_brief"] and "/BRIE " in lines[-1])
        screen.press("Escape")
        screen.wait_for(lambda lines: len(names_on(lines)) == 2)
        screen.press("q")
        assert "FUNCTION" not in "".join(screen.wait_for("status 0 echo"))


def test_it_fits_each_size_and_leaves_its_last_table(sandbox, start):
    service = start(PROBE_TIMING="all")
    tell(service, "serve 1")
    with terminal(sandbox, PROBE, "top", service.pid, "-d", "0.2") as screen:
        for columns, lines, titles in [(200, 60, 10), (40, 10, 3), (3, 2, 0), (80, 24, 7)]:
            screen.resize(columns, lines)
            shown = screen.wait_for(
                lambda shown: not titles
                or len(shown[1].split()) == titles
                and len(names_on(shown)) == 2
                and "q quit" in shown[-1]
            )
            assert len(shown) == lines
        service.stdin.close()
        assert "has ended" in "".join(screen.wait_for("status 0 echo"))


def test_an_interrupt_restores_the_terminal(sandbox, start):
    with terminal(sandbox, PROBE, "top", start().pid) as screen:
        screen.wait_for("No probed function")
        screen.press("C-c")
        screen.wait_for("status 0 echo")


def test_a_dumb_terminal_gets_plain_lines(sandbox, start):
    with terminal(sandbox, "env", "TERM=dumb", PROBE, "top", start().pid, "-d", "0.1") as screen:
        screen.wait_for(lambda lines: sum("No probed function" in line for line in lines) > 1)


def test_40000_functions_can_be_browsed(sandbox, build):
    with sandbox.start(PROBE, "run", "--funcs", "crowd_*", "--", build("top/crowd.S")) as crowd:
        with terminal(sandbox, PROBE, "top", crowd.pid, "-d", "0.3", "--sort", "name") as screen:
            screen.wait_for("1 of 40,000")
            screen.press("End")
            screen.wait_for("crowd_9999  crowd")
            screen.press("/", "_3999", "Enter")
            screen.wait_for("1 of 11 ")


@pytest.mark.parametrize("timing", ["auto", "all"])
def test_reports_of_a_busy_run_are_consistent(sandbox, start, timing):
    service = start(PROBE_TIMING=timing)
    tell(service, "rush 3")
    tell(service, "serve 1")
    earlier = {}
    for _ in range(3000 if THOROUGH else 100):
        report = sandbox.report()
        assert not report["processes"][0]["finished"] and report["lost_events"] == 0
        for row in report["functions"]:
            assert row["timed"] <= row["calls"], row
            fields = ("min", "p50", "p90", "p95", "p99", "p999", "max")
            times = [row[f"{field}_ns"] for field in fields if row["timed"]]
            assert times == sorted(times), row
        calls = {row["name"]: row["calls"] for row in report["functions"]}
        assert all(calls.get(name, 0) >= count for name, count in earlier.items()), (earlier, calls)
        earlier = calls
    # With the threads held still, each is at most one outer call ahead.
    os.kill(service.pid, signal.SIGSTOP)
    os.waitpid(service.pid, os.WUNTRACED)
    report = sandbox.report()
    assert 0 <= 3 * report.calls("work_outer") - report.calls("work_hot") <= 3 * 3
