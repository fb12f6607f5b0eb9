"""PROBE_COUNTERS gives a program's known counts, or says why it cannot, in every format."""

import csv
import json
import re
import subprocess
from xml.etree import ElementTree

import pytest
from counting import NO_VALUE, USERS, perf_stat, probe_as, rows
from harness import LIBPROBE, Report

WORK_FAULTS = 2900  # of each thread that runs work()
NAMED = "touch,nap,burn,nothing,descend"


@pytest.fixture
def calls(build):
    return build("counters/calls.c")


@pytest.fixture(params=USERS)
def record(request, build, calls):
    with probe_as(request.param, build, calls) as probe:

        def run(scenario, counters, status=0):
            result = probe("run", "--counters", counters, "--funcs", NAMED, "./calls", scenario)
            assert (result.status, result.diagnostics) == (status, [])
            return Report(json.loads(probe("report", "--format", "json").stdout), measured=result.measured)

        yield run


def preload(sandbox, calls, scenario, counters, **env):
    env = {"PROBE_COUNTERS": counters, "PROBE_FUNCS": NAMED, **env}
    return sandbox.preloaded(calls, scenario, env=env)


def by_name(entries):
    return {entry["name"]: entry for entry in entries}


def about(count, spare=50):
    """That many, and the few that any program causes besides."""
    return pytest.approx(count + spare / 2, abs=spare / 2)


def test_functions_and_their_calls_have_the_known_counts(record):
    report = record("plain", "page-faults,context-switches,task-clock,ref-cycles")
    touch, nap, burn = (report.row(name) for name in ("touch", "nap", "burn"))
    assert touch["counters"]["page-faults"] == about(WORK_FAULTS, 4)
    faults = by_name(touch["counter_statistics"])["page-faults"]
    assert (faults["counted"], faults["min"], faults["p50"], faults["max"]) == (20, 100, 100, 1000)
    assert 1000 in [call["counters"]["page-faults"] for call in touch["slowest"]]
    assert report.row("descend")["counters"]["page-faults"] == about(500, 4)
    assert report.row("nothing")["counters"]["page-faults"] == about(0, 2)
    assert report.row("nothing")["metrics"]["cpu-utilisation"] <= 1
    measured = report["measured"]
    assert 50 <= nap["counters"]["context-switches"] <= measured["nap_switches"]
    assert 0 < nap["counters"]["task-clock"] <= measured["nap_cpu_ns"]
    assert 19.9e6 <= burn["counters"]["task-clock"] <= measured["burn_cpu_ns"]
    if by_name(report["counters"])["ref-cycles"]["source"] == "tsc":
        ticks = burn["counters"]["task-clock"] * report["clock"]["hz"] / 1e9
        assert burn["counters"]["ref-cycles"] == pytest.approx(ticks, rel=0.01)


@pytest.mark.parametrize("scenario", ["plain", "family", "many_threads"])
def test_user_and_kernel_time_add_up_to_the_whole(sandbox, calls, scenario):
    clocks = ("task-clock", "ref-cycles")
    preload(sandbox, calls, scenario, ",".join(f"{name},{name}:u,{name}:k" for name in clocks))
    report = sandbox.report()
    counters = by_name(report["counters"])
    for name in clocks:
        if counters[f"{name}:u"]["source"] in ("getrusage", "tsc"):
            parts = counters[f"{name}:u"]["value"] + counters[f"{name}:k"]["value"]
            assert parts == pytest.approx(counters[name]["value"], rel=0.03)


def test_threads_and_forks_are_followed(record):
    report = record("family", "page-faults")
    assert report["counters"][0]["value"] == about(3 * WORK_FAULTS, 100)
    assert report.row("touch")["counters"]["page-faults"] == about(3 * WORK_FAULTS, 10)
    threads = report["thread_counters"]
    assert [thread["counters"]["page-faults"] for thread in threads] == [about(WORK_FAULTS)] * 3
    assert len({thread["pid"] for thread in threads}) == 2
    assert not any(entry["lower_bound"] for entry in [*threads, *report["counters"]])


def test_a_counter_has_a_source_and_a_value_or_else_a_reason(record):
    report = record("closing", "page-faults:u,cs:u,cpu-migrations,ipc,Page-Faults")
    counters = by_name(report["counters"])
    assert list(counters) == [
        "page-faults:u", "cs:u", "cpu-migrations", "cycles", "instructions", "Page-Faults"]
    for name, counter in counters.items():
        is_missing = counter["value"] is None
        assert is_missing == (counter["source"] is None) == (counter["status"] in NO_VALUE)
        assert is_missing == bool(counter["reason"]) == (report.row("touch")["counters"][name] is None)
        assert is_missing or counter["value"] > 0 or name == "cpu-migrations"
    assert counters["cs:u"]["status"] == "<not supported>"
    assert counters["page-faults:u"]["value"] in (None, about(2 * WORK_FAULTS))
    ipc = by_name(report["metrics"])["ipc"]
    assert (ipc["value"] is None) == (counters["instructions"]["value"] is None) == bool(ipc["reason"])


def test_a_program_may_close_its_descriptors(sandbox, calls):
    expected = perf_stat(sandbox, "page-faults:u", calls, "closing")
    sandbox.compare(calls, "closing", env={"PROBE_COUNTERS": "page-faults:u", "PROBE_FUNCS": NAMED})
    report = sandbox.report()
    assert report["counters"][0]["value"] == pytest.approx(expected, rel=0.02)
    assert report.row("touch")["counters"]["page-faults:u"] == about(2 * WORK_FAULTS, 4)


@pytest.mark.parametrize("scenario, event, funcs, tolerance", [
    ("family", "page-faults", "*", 0.02), ("replaced", "page-faults", "none", 0.02),
    ("many_threads", "page-faults", NAMED, 0.04), ("lingering", "page-faults:u", NAMED, 0.03),
])  # fmt: skip
def test_the_programs_count_agrees_with_perf(sandbox, calls, scenario, event, funcs, tolerance):
    expected = perf_stat(sandbox, event, calls, scenario)
    preload(sandbox, calls, scenario, event, PROBE_FUNCS=funcs)
    (counter,) = sandbox.report()["counters"]
    assert counter["value"] == pytest.approx(expected, rel=tolerance) and not counter["lower_bound"]


def test_hardware_count_agrees_with_perf(sandbox, build):
    command = build("counters/known.c"), "rounds", 100_000_000
    expected = perf_stat(sandbox, "instructions:u", *command)
    sandbox.preloaded(*command, env={"PROBE_COUNTERS": "instructions:u", "PROBE_FUNCS": "cause"})
    report = sandbox.report()
    assert report["counters"][0]["value"] == pytest.approx(expected, rel=0.01)
    assert report.row("cause")["counters"]["instructions:u"] == pytest.approx(expected, rel=0.01)


def test_what_was_not_counted_to_its_end_is_a_lower_bound(sandbox, calls):
    preload(sandbox, calls, "lingering", "page-faults")
    assert [thread["lower_bound"] for thread in sandbox.report()["thread_counters"]].count(True) == 1
    assert preload(sandbox, calls, "killed", "page-faults").status == -9
    (counter,) = sandbox.report()["counters"]
    assert counter["value"] == about(WORK_FAULTS) and counter["lower_bound"]
    assert re.search(r">2,9\d\d +page-faults", sandbox.probe("report").stdout)


def test_calls_that_are_not_timed_have_no_counts(sandbox, calls):
    result = preload(sandbox, calls, "family", "page-faults", PROBE_TIMING="count")
    assert "touch: <not counted>" in result.stderr
    assert sandbox.report().row("touch")["counters"] == {"page-faults": None}


def test_runs_with_different_counters_merge_and_one_thread_can_be_chosen(sandbox, calls):
    preload(sandbox, calls, "family", "page-faults", PROBE_RUN="a")
    preload(sandbox, calls, "family", "task-clock,page-faults", PROBE_RUN="b")
    report = sandbox.report("probe.out/a", "probe.out/b")
    faults, clock = report["counters"]
    assert faults["value"] == about(6 * WORK_FAULTS, 200)
    assert (faults["lower_bound"], clock["lower_bound"]) == (False, True)
    thread = report["thread_counters"][-1]
    alone = sandbox.report("probe.out/a", "probe.out/b", "--tid", thread["tid"])
    assert by_name(alone["counters"])["page-faults"]["value"] == thread["counters"]["page-faults"]


def test_a_reset_says_what_it_left_alone(sandbox):
    env = {"LD_PRELOAD": LIBPROBE, "PROBE_COUNTERS": "page-faults"}
    with sandbox.start("cat", env=env, stdin=subprocess.PIPE) as process:
        print("running", file=process.stdin, flush=True)
        assert process.stdout.readline() == "running\n"
        assert sandbox.probe("ctl", process.pid, "reset").status == 0
        _, table = process.communicate()
    assert "since the start and not since the reset" in table and "Reset " in table
    assert sandbox.report()["processes"][0]["reset_at_ns"] > 0


def test_runs_that_select_differently_add_up(sandbox, calls):
    for run, funcs in ("a", "touch,nap"), ("b", "nap,burn"):
        sandbox.preloaded(calls, "family", env={"PROBE_RUN": run, "PROBE_FUNCS": funcs})
    modules = by_name(sandbox.report("probe.out/a", "probe.out/b")["modules"])
    assert modules["calls"]["selected"] == 3


def test_every_format_shows_the_same_counts(sandbox, calls):
    (sandbox.folder / "events.txt").write_bytes(b"\xef\xbb\xbf page-faults \r\n\r\ncs:u\r\ntask-clock")
    table = preload(sandbox, calls, "family", "@events.txt", PROBE_REPORT="perf-stat,xml").stderr
    report = sandbox.report()
    total, in_touch = report["counters"][0]["value"], report.row("touch")["counters"]["page-faults"]
    text = sandbox.probe("report").stdout
    for shown in (table, text):
        assert re.search(rf" {total:,} +page-faults +getrusage", shown)
        assert re.search(rf"^ *{in_touch:,} .* page-faults in touch$", shown, re.M)
        assert re.search(r"<not supported> +cs:u", shown) and "cs:u: it happens only in the" in shown
    assert "counted 1,000 page-faults" in text and "THREAD" in text

    def read_csv(*flags):
        return list(csv.DictReader(sandbox.probe("report", "--format=csv", *flags).stdout.splitlines()))

    assert [(row["page-faults"], row["cs:u"]) for row in read_csv()] == [
        (str(in_touch), ""), (str(total), "")]
    scopes = [row["scope"] for row in read_csv("--view=counters") if row["counter"] == "page-faults"]
    assert scopes == ["program", *["thread"] * 3, "function", *["slow call"] * 5]

    perf = sandbox.probe("report", "--format", "perf-stat")
    assert rows(perf.stdout)["page-faults"] == total and rows(perf.stdout)["cs:u"] in NO_VALUE
    assert "cs:u: it happens only in the" in perf.stderr
    assert next(sandbox.out.glob("*/report.perf-stat.csv")).read_text() == perf.stdout
    document = ElementTree.parse(next(sandbox.out.glob("*/report.xml")))
    assert document.findtext(".//hwpcevent[@name='page-faults']") == str(total)
    assert document.find(".//hwpcmissingevent").get("name") == "cs:u"
    assert document.findtext(".//command") == "calls"


@pytest.mark.parametrize("name", ["perf-stat", "xml"])
def test_a_format_of_counters_needs_some(sandbox, calls, name):
    sandbox.preloaded(calls, "family")
    result = sandbox.probe("report", "--format", name)
    assert (result.status, result.stdout) == (2, "") and "PROBE_COUNTERS" in result.stderr
