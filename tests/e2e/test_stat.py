"""probe stat agrees with perf stat and with known counts; probe events and info work anywhere."""

import re
import signal

import pytest
from counting import NO_VALUE, USERS, perf_stat, probe_as, rows
from harness import EXIT_UNSUPPORTED, REPO

ROUNDS = 100_000_000
# Those before its exec and in its exit, which only one of the program and `probe stat` counts.
OUTER_SWITCHES = 20


@pytest.fixture
def known(build):
    return build("counters/known.c")


@pytest.fixture(params=USERS)
def probe(request, build):
    with probe_as(request.param, build) as command:
        yield command


def count(probe, events, *command):
    result = probe("stat", "-x,", "-e", events, "--", *command)
    if result.status == EXIT_UNSUPPORTED:
        pytest.skip(result.stderr)
    assert result.status == 0, result.stderr
    return rows(result.stderr)


def test_faults_of_threads_and_children_are_counted(probe):
    few, many = (count(probe, "page-faults", "./known", "faults", n) for n in (0, 2000))
    assert many["page-faults"] - few["page-faults"] == pytest.approx(6000, abs=30)


def test_switches_are_never_a_silent_zero(probe):
    result = probe("stat", "-x,", "-e", "context-switches,cs:u", "--", "./known", "switches", 200)
    counts = rows(result.stderr)
    assert 600 <= counts["context-switches"] == pytest.approx(result.measured["switches"], abs=OUTER_SWITCHES)
    assert counts["cs:u"] == "<not supported>"


def test_migrations_are_counted_or_explained(probe):
    result = probe("stat", "-x,", "-e", "cpu-migrations", "--", "./known", "migrations", 10)
    if result.status == EXIT_UNSUPPORTED:
        pytest.skip(result.stderr)
    value = rows(result.stderr)["cpu-migrations"]
    if value in NO_VALUE:
        assert re.search("^# cpu-migrations: .*(paranoid|seccomp)", result.stderr, re.MULTILINE)
    else:
        # Each migration takes a context switch.
        assert 30 <= value <= result.measured["switches"] + OUTER_SWITCHES


def test_cpu_time_and_ref_cycles_are_counted(probe):
    hz = float(re.search(r"TSC rate +([\d.]+) MHz", probe("info").stdout)[1]) * 1e6
    counts = count(probe, "task-clock,task-clock:u,ref-cycles:u", "./known", "milliseconds", 200)
    assert counts["task-clock"] >= 590
    assert counts["task-clock:u"] == pytest.approx(600, rel=0.1)
    assert counts["ref-cycles:u"] == pytest.approx(0.6 * hz, rel=0.1)


@pytest.mark.parametrize("event, cause, tolerance", [
    ("page-faults", ("faults", 2000), 0.01),
    ("page-faults:u", ("faults", 2000), 0.01),
    ("instructions:u", ("rounds", ROUNDS), 0.01),
    ("branches:u", ("rounds", ROUNDS), 0.01),
])
def test_count_agrees_with_perf(sandbox, known, event, cause, tolerance):
    expected = perf_stat(sandbox, event, known, *cause)
    found = count(sandbox.probe, event, known, *cause)[event]
    assert found == pytest.approx(expected, rel=tolerance)


def test_threads_hardware_counter_agrees_with_perf(sandbox, build):
    sources = ["counting/core_kinds.c", "counting/events.c", "counting/group.c", "system/system.c",
               "system/arch/x86_64/clone.S"]
    program = build("counters/own_instructions.c", *(REPO / "runtime/inside" / name for name in sources),
                    flags=["-I", REPO, "-DARCHITECTURE=x86_64"])
    expected = perf_stat(sandbox, "instructions:u", program, ROUNDS)
    result = sandbox.run(program, ROUNDS)
    assert result.status == 0
    assert int(result.stdout) == pytest.approx(expected, rel=0.01)
    assert int(result.stdout) == pytest.approx(2 * ROUNDS, rel=0.01)


def test_table_gives_a_source_or_a_reason_for_each_counter(probe):
    table = probe("stat", "--", "true").stderr
    assert re.search(r"[\d.]+ msec task-clock +\w+ +# +[\d.]+ CPUs utilized", table)
    assert re.search(r"[1-9]\d* +page-faults +(perf_event|getrusage)", table)
    for name in re.findall(r"<not \w+> +(\S+)", table):
        assert re.search(rf"^ ([\w-]+, )*{name}[,:] .*; ", table, re.MULTILINE)


def test_cgroup_layout_has_eight_fields_and_nothing_else(sandbox):
    sandbox.probe("stat", "-x;", "--cgroup", "web", "-e", "cs,ipc,mips", "-o", "out", "true")
    lines = [line.split(";") for line in (sandbox.folder / "out").read_text().splitlines()]
    assert [(len(fields), fields[3]) for fields in lines] == [(8, "web")] * 4


@pytest.mark.parametrize("script, status", [("exit 7", 7), ("kill -TERM $$", -signal.SIGTERM)])
def test_stat_ends_as_the_program_did(sandbox, script, status):
    result = sandbox.probe("stat", "--", "sh", "-c", f"ls /proc/$$/fd; {script}")
    assert (result.status, result.stdout.split()) == (status, ["0", "1", "2"])
    assert "task-clock" in result.stderr


@pytest.mark.parametrize("arguments, status, message", [
    (["-e", "cylces", "touch", "ran"], 2, "the nearest is cycles"),
    (["-o", "no/folder", "touch", "ran"], 2, "cannot write no/folder"),
    (["--cgroup", "web", "touch", "ran"], 2, "needs -x"),
    (["-x", "", "touch", "ran"], 2, "needs a separator"),
    (["-e", "cs"], 2, "needs a command"),
    (["no-such-program"], 127, "command not found"),
])
def test_mistake_is_named_before_anything_runs(sandbox, arguments, status, message):
    result = sandbox.probe("stat", *arguments)
    assert result.status == status and message in result.stderr
    assert not (sandbox.folder / "ran").exists()


def test_events_and_info_work_for_any_user(probe):
    events, info = probe("events"), probe("info")
    assert events.status == info.status == 0
    for name in ("task-clock", "context-switches", "page-faults", "ref-cycles"):
        assert re.search(rf"^  {name} +\w", events.stdout, re.MULTILINE)
    assert re.search(r"^  instructions +\S", events.stdout, re.MULTILINE)
    assert re.findall(r"^\w+$", info.stdout, re.MULTILINE) == [
        "Clock", "CPU", "Caches", "Counters", "Permissions"]
