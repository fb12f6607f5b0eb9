"""What probe sample keeps, in the views and exports of every run."""

import csv
import json
import re
import shutil
from xml.etree import ElementTree

import pytest
from test_sampling import SOURCE, by_name, line_of, pytestmark, shares  # noqa: F401

FAULTS = 2000
NOT_MEASURED = ("calls", "timed", "total_ns", "mean_ns", "min_ns", "p50_ns", "p99_ns", "max_ns")


def record(sandbox, *arguments):
    """Returns the run's folder."""
    result = sandbox.probe("sample", *arguments)
    assert result.status == 0, result.stderr
    return re.search(r"^Run: (.*)$", result.stderr, re.MULTILINE)[1]


def record_faults(sandbox, program, count=FAULTS, *flags):
    return record(sandbox, "-e", "page-faults:u", *flags, "--", program, count)


def show(sandbox, *arguments, command="report"):
    result = sandbox.probe(command, *arguments)
    assert result.status == 0, result.stderr
    return result.stdout


def read(sandbox, *arguments, **options):
    return json.loads(show(sandbox, *arguments, "--format", "json", **options))


def assert_refused(result, message):
    assert (result.status, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize("format", ["text", "csv", "folded", "xml"])
def test_the_kept_run_gives_the_report_that_the_command_did(sandbox, shares, format):
    result = sandbox.probe("sample", "-e", "page-faults", "--format", format, "--", shares, FAULTS)
    first = re.sub(r"^\n|Run: .*\n", "", result.stderr)
    assert "touch_pages" in first and show(sandbox, "--format", format) == first


def test_a_clock_gives_estimated_self_time_and_no_calls(sandbox, shares):
    record(sandbox, "--", shares, "exec")
    row = read(sandbox)["functions"][0]
    assert (row["name"], row["self_ns"], row["self_estimated"]) == ("after_exec", row["events"], True)
    assert [row[field] for field in NOT_MEASURED] == [None] * len(NOT_MEASURED)


def test_another_event_gives_counts_and_no_time(sandbox, shares):
    record_faults(sandbox, shares)
    row = next(csv.DictReader(show(sandbox, "--format", "csv").splitlines()))
    assert (row["name"], row["events"]) == ("touch_pages", str(FAULTS))
    assert {row[field] for field in (*NOT_MEASURED, "self_ns", "kernel_samples")} == {""}
    folded = show(sandbox, "--format", "folded")
    assert folded.startswith(f"touch_pages {FAULTS}\n") and ";" not in folded


def test_threads_processes_and_modules_are_kept_apart(build, sandbox, shares):
    plugins = [
        build.library(SOURCE, name=name, flags=[f"-DPLUGIN={name}"]) for name in ("one", "two")
    ]
    record(sandbox, "--", shares, "family", *plugins)
    whole = read(sandbox)
    parent, child = (process["pid"] for process in whole["processes"])
    rows = {view: read(sandbox, "--view", view)["rows"] for view in ("threads", "processes", "modules")}
    for view, parts in rows.items():
        assert sum(row["samples"] for row in parts) == whole["samples"]
        assert "in_fork" in show(sandbox, "--view", view)
    places = {row["name"]: (row["pid"], row["tid"]) for row in rows["threads"]}
    assert (places["one"], places["after_exec"]) == ((parent, parent), (child, child))
    pid, tid = places["in_thread"]
    assert pid == parent != tid
    workers = {"one", "two", "in_thread", "in_fork", "after_exec"}
    assert workers & set(by_name(read(sandbox, "--pid", child))) == {"in_fork", "after_exec"}
    thread = read(sandbox, "--tid", tid)
    assert workers & {row["function"] for row in thread["lines"]} == {"in_thread"}
    assert (thread["threads"], thread["user_ns"]) == (1, None)


def test_lines_are_a_view_that_a_filter_narrows(sandbox, shares):
    record_faults(sandbox, shares)
    (row,) = read(sandbox, "--view", "lines", "--top", 1)["rows"]
    assert (row["line"], row["samples"]) == (line_of("faults"), FAULTS)
    assert f"shares.c:{line_of('faults')}  touch_pages" in show(sandbox, "--view", "lines")
    only = read(sandbox, "--filter", "touch_*")
    assert {row["function"] for row in only["lines"]} == set(by_name(only)) == {"touch_pages"}
    assert "touch_pages" not in show(sandbox, "--filter", "!touch_pages")
    assert_refused(sandbox.probe("report", "--filter", "touch_page"), "sampled; the nearest is")


def test_pprof_reads_the_lines(sandbox, shares):
    if not shutil.which("go", path=sandbox.environment["PATH"]):
        pytest.skip("needs go tool pprof")
    flags = ["-e", "page-faults", "--format", "pprof", "-o", "out.pb.gz"]
    assert sandbox.probe("sample", *flags, "--", shares, FAULTS).status == 0
    top = sandbox.run("go", "tool", "pprof", "-top", "-lines", "out.pb.gz").stdout
    assert top.startswith("File: shares\n") and "Type: page-faults" in top
    assert re.search(rf"^ *{FAULTS} .* touch_pages .*shares.c:{line_of('faults')}$", top, re.M)


def test_what_samples_lack_is_refused(sandbox, shares):
    record_faults(sandbox, shares, 10)
    views = ("tree", "callers", "callees", "spread", "counters", "transactions")
    for flags in (*(("--view", view) for view in views), ("--format", "perfetto")):
        assert_refused(sandbox.probe("report", *flags), "a sampled run has no ")
    assert_refused(sandbox.probe("latency", "touch_pages"), "a sampled run has no durations")
    for format, message in [("perfetto", "no timeline"), ("pprof", "give -o FILE")]:
        assert_refused(sandbox.probe("sample", "--format", format, "--", "echo", "ran"), message)


def test_runs_of_one_event_add_up_whatever_their_periods(sandbox, shares):
    runs = record_faults(sandbox, shares), record_faults(sandbox, shares, FAULTS, "--period", 10)
    first, second, both = read(sandbox, runs[0]), read(sandbox, runs[1]), read(sandbox, *runs)
    for field in ("samples", "events"):
        parts = (by_name(report, field)["touch_pages"] for report in (first, second))
        assert by_name(both, field)["touch_pages"] == sum(parts)
    root = ElementTree.fromstring(show(sandbox, *runs, "--format", "xml"))
    assert 1 < both["period"] < 10 and root.findtext("hwpcprofile/period") == f"{both['period']:.0f}"


def test_unlike_runs_are_neither_merged_nor_compared(sandbox, shares):
    assert sandbox.probe("run", "--run", "probed", "--", shares, 10).status == 0
    probed = sandbox.out / "probed"
    assert_refused(sandbox.probe("report", "--view", "lines"), "a probed run has no samples")
    faults, clock = record_faults(sandbox, shares, 10), record(sandbox, "--", shares, 10)
    for command in ("report", "diff"):
        for runs in ((probed, faults), (faults, probed)):
            assert_refused(sandbox.probe(command, *runs), "was sampled, and another probed")
        assert_refused(sandbox.probe(command, faults, clock), "another of cpu-clock")


def test_diff_tells_more_events_from_noise(sandbox, shares):
    renamed = shutil.copy(shares, sandbox.folder / "shares-new")
    base = record_faults(sandbox, shares)
    alike, doubled = (record_faults(sandbox, renamed, count) for count in (FAULTS + 20, 2 * FAULTS))
    row = read(sandbox, base, doubled, command="diff")["rows"][0]
    assert (row["name"], row["verdict"], row["change_percent"]) == ("touch_pages", "higher", 100)
    assert (row["base"]["events"], row["new"]["events"], row["new"]["calls"]) == (FAULTS, 2 * FAULTS, None)
    gate = ["--filter", "touch_pages", "--fail-over", 0.5]
    assert sandbox.probe("diff", base, alike, *gate).status == 0
    assert sandbox.probe("diff", base, doubled, *gate).status == 1
    assert "<td>4,000</td>" in show(sandbox, base, doubled, "--format", "html", command="diff")


def test_a_folder_that_cannot_be_written_costs_only_the_kept_run(sandbox, shares):
    (sandbox.folder / "file").touch()
    command = ["sample", "-e", "page-faults", "--format", "json", "--", shares, FAULTS]
    report = json.loads(sandbox.probe(*command, env={"PROBE_OUT": "file/out"}).stderr)
    assert by_name(report)["touch_pages"] == FAULTS
    assert "the run is not kept" in report["warnings"][0]
