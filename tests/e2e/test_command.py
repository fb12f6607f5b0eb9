"""The probe command, the options that it shares with the library, and the reports."""
import csv
import json
import re
import signal

import pytest

import orchard
import stock
from harness import LIBPROBE
from orchard import counts, only

FLAGS = ["--funcs", "--funcs-file", "--timing", "--clock", "--out", "--run", "--report", "--quiet"]
STATISTICS = ["total_ns", "self_ns", "mean_ns", "stddev_ns", "min_ns", "p50_ns", "p90_ns",
              "p95_ns", "p99_ns", "p999_ns", "max_ns"]
FIELDS = ["name", "module", "calls", "timed", *STATISTICS]

program = orchard.program_fixture


def succeed(result):
    assert (result.status, result.diagnostics) == (0, []), result.stderr
    return result


def runs_in(folder):
    return sorted(path for path in folder.iterdir() if path.is_dir() and not path.is_symlink())


def test_version_is_one_line(sandbox):
    assert re.fullmatch(r".*probe.* \d+\.\d+.*\n", succeed(sandbox.probe("--version")).stdout)


@pytest.mark.parametrize("command, words", [
    ([], ["run", "report", "list"]),
    (["run"], FLAGS),
    (["report"], ["--format", "text", "json", "csv"]),
    (["list"], ["--funcs", "--format"]),
], ids=["probe", "run", "report", "list"])
def test_help_names_every_choice(sandbox, command, words):
    text = succeed(sandbox.probe(*command, "--help")).stdout
    assert [word for word in words if word not in text] == []


def test_exit_prints_a_table_and_then_the_path_of_the_run(sandbox, program):
    # Few enough functions that the table has room for all, whatever their times.
    result = succeed(sandbox.preloaded(program, env={"PROBE_FUNCS": "*@exe"}))
    assert result.stdout == orchard.OUTPUT
    (run,) = runs_in(sandbox.out)
    assert re.search(r"^(?=.*\bpear\b).*\b13\b", result.stderr, re.M)
    assert f"probe.out/{run.name}" in result.stderr.splitlines()[-1]
    assert "orchard" in run.name


def test_run_prints_one_table_however_many_processes_there_are(sandbox, program):
    result = succeed(sandbox.probe("run", "--funcs", "pear", "--", "sh", "-c",
                                   "./orchard; ./orchard; :"))
    assert result.stdout == orchard.OUTPUT * 2
    assert len(re.findall(r"\bpear\b", result.stderr)) == 1
    assert len(runs_in(sandbox.out)) == 1
    assert sandbox.report().calls("pear") == 26


def test_every_flag_does_what_its_variable_does(sandbox, program):
    (sandbox.folder / "funcs.txt").write_text("apple_red\n")
    result = sandbox.probe("run", "--funcs", "pear", "--funcs-file=funcs.txt", "--timing", "count",
                           "--clock", "kernel", "--out", "elsewhere", "--run", "first",
                           "--report", "csv", "--quiet", "--", program)
    assert (result.status, result.stdout, result.stderr) == (0, orchard.OUTPUT, "")
    assert (sandbox.folder / "elsewhere" / "first" / "report.csv").exists()
    report = sandbox.report("elsewhere/first")
    assert counts(report) == only("pear", "apple_red")
    assert report.row("pear")["timed"] == 0
    assert report["clock"]["source"] == "kernel"


def test_flag_wins_over_its_variable(sandbox, program):
    succeed(sandbox.probe("run", "--funcs", "pear", "--", program, env={"PROBE_FUNCS": "apple_*"}))
    assert counts(sandbox.report()) == only("pear")


def test_run_passes_arguments_and_input_untouched(sandbox):
    (sandbox.folder / "input").write_text("typed\n")
    with open(sandbox.folder / "input") as typed:
        result = sandbox.probe("run", "--", "sh", "-c", 'cat; printf "[%s]" "$@"', "sh", "--funcs",
                               "", "two words", "--", stdin=typed)
    assert result.stdout == "typed\n[--funcs][][two words][--]"


def test_run_keeps_the_users_own_preload(sandbox, program):
    result = sandbox.probe("run", "--", "cat", "/proc/self/maps",
                           env={"LD_PRELOAD": sandbox.folder / "libpress.so"})
    assert "libpress.so" in result.stdout and LIBPROBE.name in result.stdout


@pytest.mark.parametrize("script, status", [
    ("exit 0", 0), ("exit 1", 1), ("exit 42", 42), ("kill -TERM $$", -signal.SIGTERM)])
def test_run_ends_as_the_program_did(sandbox, script, status):
    assert sandbox.probe("run", "--", "sh", "-c", script).status == status


def test_quiet_prints_nothing_and_still_records(sandbox, program):
    assert sandbox.preloaded(program, env={"PROBE_QUIET": 1}).stderr == ""
    assert sandbox.report().calls("pear") == 13


@pytest.mark.parametrize("formats, files", [
    (None, ["report.txt"]),
    ("none", []),
    ("json", ["report.json"]),
    ("text,json,csv", ["report.csv", "report.json", "report.txt"]),
], ids=["default", "none", "json", "all"])
def test_run_holds_the_reports_that_were_asked_for(sandbox, program, formats, files):
    succeed(sandbox.preloaded(program, env={"PROBE_REPORT": formats} if formats else {}))
    (run,) = runs_in(sandbox.out)
    assert sorted(path.name for path in run.glob("report.*")) == files
    assert sandbox.report().calls("pear") == 13


def test_report_at_exit_equals_the_report_made_later(sandbox, program):
    succeed(sandbox.preloaded(program, env={"PROBE_REPORT": "json"}))
    (saved,) = runs_in(sandbox.out)[0].glob("report.json")
    assert json.loads(saved.read_text()) == sandbox.report()


def test_out_folder_is_created_and_fixed_at_the_start(sandbox, program):
    (sandbox.folder / "below").mkdir()
    succeed(sandbox.preloaded("sh", "-c", "cd below && ../orchard",
                              env={"PROBE_OUT": "my runs/deep", "PROBE_FUNCS": "*"}))
    assert sandbox.report("my runs/deep").calls("pear") == 13
    assert not sandbox.out.exists()
    assert list((sandbox.folder / "below").iterdir()) == []


def test_runs_stay_apart_and_the_latest_is_the_default(sandbox, program):
    for name in ("pear", "apple_red", "apple_green"):
        succeed(sandbox.preloaded(program, env={"PROBE_FUNCS": name}))
        assert counts(sandbox.report()) == counts(sandbox.report("probe.out")) == only(name)
    runs = runs_in(sandbox.out)
    assert sorted(sum(counts(sandbox.report(run)).values()) for run in runs) == [11, 12, 13]
    assert counts(sandbox.report(*runs)) == only("pear", "apple_red", "apple_green")


def test_processes_with_one_run_name_join_one_run(sandbox, program):
    env = {"LD_PRELOAD": LIBPROBE, "PROBE_RUN": "ranks", "PROBE_FUNCS": "pear"}
    with sandbox.start(program, env=env) as first, sandbox.start(program, env=env) as second:
        for process in (first, second):
            assert process.communicate(timeout=60)[0] == orchard.OUTPUT
    assert runs_in(sandbox.out) == [sandbox.out / "ranks"]
    report = sandbox.report("probe.out/ranks")
    assert report.calls("pear") == 26
    assert {process["pid"] for process in report["processes"]} == {first.pid, second.pid}


def test_run_can_be_read_after_it_is_moved_and_the_program_is_gone(sandbox, program):
    succeed(sandbox.preloaded(program))
    before = sandbox.report()
    runs_in(sandbox.out)[0].rename(sandbox.folder / "moved")
    program.unlink()
    assert sandbox.report("moved")["functions"] == before["functions"]


def test_json_has_the_documented_fields(sandbox, program):
    succeed(sandbox.preloaded(program, env={"PROBE_FUNCS": "apple_*"}))
    report = sandbox.report()
    assert (report["format"], report["lost_events"]) == (1, 0)
    assert report["warnings"] == report["skipped"] == []
    assert report["clock"].keys() >= {"source", "hz", "probe_cost_ns"}
    (process,) = report["processes"]
    assert "orchard" in process["command"] and process["finished"] is True
    (module,) = (module for module in report["modules"] if module["name"] == "orchard")
    assert module["functions"] >= 5 and module["selected"] == module["probed"] == 2

    row = report.row("apple_red")
    assert row.keys() >= set(FIELDS)
    assert (row["calls"], row["timed"], row["unfinished"], row["unwound"]) == (11, 11, 0, 0)
    assert row["lower_bound"] is False and row["estimated"] is False
    ascending = [row[field] for field in STATISTICS[STATISTICS.index("min_ns"):]]
    assert 0 <= ascending[0] and ascending == sorted(ascending)


@pytest.mark.parametrize("timing", ["all", "count"])
def test_csv_has_the_values_of_the_json(sandbox, program, timing):
    succeed(sandbox.preloaded(program, env={"PROBE_TIMING": timing}))
    lines = succeed(sandbox.probe("report", "--format", "csv")).stdout.splitlines()
    for cells, row in zip(csv.DictReader(lines), sandbox.report()["functions"], strict=True):
        assert (cells["name"], cells["module"]) == (row["name"], row["module"])
        for field in ("calls", "timed", *STATISTICS):
            assert (float(cells[field]) if cells[field] else None) == row[field]


def test_text_is_sorted_by_self_time_and_says_how_much_was_probed(build, sandbox):
    life = build(stock.SAMPLES / "life.c")
    succeed(sandbox.preloaded(life, 20, env={"PROBE_FUNCS": "eat,doze,code"}))
    text = succeed(sandbox.probe("report")).stdout
    rows = sorted(sandbox.report()["functions"], key=lambda row: -row["self_ns"])
    assert re.findall(r"\b(?:eat|doze|code)\b", text.split("\n\n")[0]) == [row["name"] for row in rows]
    assert re.search(r"^(?=.*\b3\b)(?=.*probed).*skipped", text, re.M)
    assert re.search(r"\d ?ms\b", text)


def test_report_goes_to_the_file_that_is_named(sandbox, program):
    succeed(sandbox.preloaded(program))
    assert succeed(sandbox.probe("report", "--format", "json", "-o", "saved.json")).stdout == ""
    assert json.loads((sandbox.folder / "saved.json").read_text()) == sandbox.report()


def test_list_shows_the_functions_and_runs_nothing(sandbox, program):
    text = succeed(sandbox.probe("list", program)).stdout
    assert all(name in text for name, _ in orchard.IN_PROGRAM)
    assert orchard.OUTPUT not in text and not sandbox.out.exists()


def test_list_shows_only_what_is_selected(sandbox, program):
    text = succeed(sandbox.probe("list", program, "--funcs", "apple_*,!apple_red")).stdout
    assert re.findall(r"\b(?:apple_red|apple_green|pear)\b", text) == ["apple_green"]


def test_list_predicts_what_a_run_probes(sandbox, program):
    listing = json.loads(succeed(sandbox.probe("list", program, "--format", "json")).stdout)
    succeed(sandbox.preloaded(program, env={"PROBE_FUNCS": "*@exe"}))
    report = sandbox.report()
    (listed,) = listing["modules"]
    (run,) = (module for module in report["modules"] if module["name"] == listed["name"])
    for field in ("functions", "selected", "probed"):
        assert listed[field] == run[field]
    assert listing["skipped"] == report["skipped"]


def test_a_program_that_closes_its_error_file_still_gets_a_table(sandbox):
    with (sandbox.folder / "errors").open("w") as errors:
        assert sandbox.preloaded("tar", "cf", "/dev/null", "errors", stderr=errors).status == 0
    assert "functions probed" in (sandbox.folder / "errors").read_text()


def test_counting_alone_with_values_gets_a_warning(sandbox):
    result = sandbox.probe("run", "--timing", "count", "--args", "main(arg1)", "--", "true")
    assert result.status == 0 and "would record nothing" in result.diagnostics[0]
