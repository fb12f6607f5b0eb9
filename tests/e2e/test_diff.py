"""`probe diff` fails for a function that really is slower, and for nothing else."""
import json
import os
import re
import shutil

import pytest
from harness import PROBE
from stored_runs import SLOWDOWNS

# These watch the clock, so their times do not depend on how fast the machine is.
TIMED = "wait_a_while,repeated,mostly_quick,tiny"


@pytest.fixture
def diff(build, sandbox):
    """Compares the program as it is with a renamed copy that gets these settings."""
    program = build("reports/tunable.c")
    copy = shutil.copy(program, sandbox.folder / "<i>new")

    def run(*settings, threshold=10):
        for name, command in (("base", [program]), ("new", [copy, *settings])):
            sandbox.preloaded(*command, env={"PROBE_RUN": name, "PROBE_FUNCS": TIMED})
        result = sandbox.probe("diff", "probe.out/base", "probe.out/new", "--fail-over", threshold,
                               "--format", "json")
        return result.status, {row["name"]: row for row in json.loads(result.stdout)["rows"]}

    return run


@pytest.mark.parametrize("settings", [[], ["stall=50000"], ["calls=300"], ["wait=50"]], ids=str)
def test_same_speed_an_outlier_more_calls_or_faster_calls_pass(diff, settings):
    status, rows = diff(*settings)
    assert status == 0
    assert rows["wait_a_while"]["verdict"] == ("faster" if "wait=50" in settings else "noise")


@pytest.mark.parametrize("setting, name, percent", [
    ("wait=130", "wait_a_while", 30), ("wait=200", "wait_a_while", 100),
    ("tail=300", "mostly_quick", 200)])
def test_slower_function_fails_and_is_the_only_one_blamed(diff, setting, name, percent):
    status, rows = diff(setting)
    assert status == 1
    assert [key for key, row in rows.items() if row["verdict"] == "regressed"] == [name]
    assert rows[name]["change_percent"] == pytest.approx(percent, rel=0.2)


def test_change_under_the_threshold_is_shown_and_passes(sandbox, diff):
    """The gate gets stored runs, since a crowded machine may add enough to pass the threshold."""
    shutil.unpack_archive(SLOWDOWNS, sandbox.folder)
    stored = sandbox.probe("diff", "sleeping-100", "sleeping-200", "--fail-over", 150)
    assert stored.status == 0 and "heavy" in stored.stdout and " slower" in stored.stdout
    diff("wait=200", threshold=150)
    text = sandbox.probe("diff", "probe.out/base", "probe.out/new")
    assert text.status == 0 and "1 slower" in text.stdout
    page = sandbox.probe("diff", "probe.out/base", "probe.out/new", "--format", "html").stdout
    assert '<tr class="slower"><td>wait_a_while</td><td>&#60;i&#62;new</td>' in page


def test_gate_with_nothing_to_judge_is_an_error(build, sandbox):
    sandbox.preloaded(build("reports/tunable.c"), env={"PROBE_TIMING": "count"})
    for threshold, said in (("10", "nothing to judge"), ("ten", "not a percentage")):
        result = sandbox.probe("diff", "probe.out", "probe.out", "--fail-over", threshold)
        assert result.status == 2 and said in result.stderr


def gate(sandbox, base, new, *flags):
    """The exit status, and the rows by name."""
    result = sandbox.probe("diff", base, new, "--fail-over", 10, "--format", "json", *flags)
    return result.status, {row["name"]: row for row in json.loads(result.stdout)["rows"]}


@pytest.mark.parametrize("kind", ["few", "threaded", "single", "sleeping", "varied", "rare", "hot"])
def test_one_significant_function_that_doubles_fails(sandbox, kind):
    """The runs are stored ones of reports/gated.c, since a crowded machine may hide a slowdown."""
    shutil.unpack_archive(SLOWDOWNS, sandbox.folder)
    name = "hot" if kind == "hot" else "heavy"
    status, rows = gate(sandbox, f"{kind}-100", f"{kind}-200")
    blamed = {key for key, row in rows.items() if row["verdict"] == "regressed"}
    assert (status, blamed - {"main", "work"}) == (1, {name})
    status, rows = gate(sandbox, f"{kind}-200", f"{kind}-100")
    assert (status, rows[name]["verdict"]) == (0, "faster")


@pytest.mark.parametrize("arguments", [["few"], ["single"], ["rare"], ["few", "threaded"]], ids=str)
def test_the_same_program_passes_when_it_shares_its_cpu(build, sandbox, arguments):
    pinned = ["taskset", "-c", min(os.sched_getaffinity(0))]
    command = [*pinned, PROBE, "run", "--", build("reports/gated.c"), arguments[0], 100, *arguments[1:]]
    sandbox.run(*command, env={"PROBE_RUN": "alone"})
    with sandbox.start(*pinned, "sh", "-c", "while :; do :; done"):
        sandbox.run(*command, env={"PROBE_RUN": "crowded"})
    assert sandbox.report("probe.out/crowded").row("heavy")["total_ns"] > 1.4 * 40e6
    assert gate(sandbox, "probe.out/alone", "probe.out/crowded")[0] == 0


def test_a_slower_segment_of_a_transaction_is_named(build, sandbox):
    for run, percent in (("base", 100), ("new", 200)):
        env = {"PROBE_RUN": run, "PROBE_TXN": "round=wait_a_while>compute>compute%return"}
        sandbox.preloaded(build("reports/tunable.c"), f"wait={percent}", env=env)
    status, rows = gate(sandbox, "probe.out/base", "probe.out/new")
    assert (status, rows["round: wait_a_while > compute"]["verdict"]) == (1, "regressed")
    _, rows = gate(sandbox, "probe.out/base", "probe.out/new", "--points", "wait_a_while,compute")
    assert rows["round"]["change_percent"] == pytest.approx(100, abs=5)
    assert gate(sandbox, "probe.out/base", "probe.out/base")[0] == 0


BASE_COUNTS = """# started on Mon Jan  4 12:00:00 2027

100.00,msec,task-clock,100000000,100.00,0.990,CPUs utilized
2,,context-switches,100000000,100.00,20.000,/sec
1000000,,instructions,100000000,100.00,1.00,insn per cycle
<not supported>,,cycles,0,100.00,,
"""


@pytest.mark.parametrize("new, status, verdicts", [
    ("103.0;msec;task-clock;1;100.00;;\r\n9;;cs;1;100.00;;\r\n5;;cycles;1;100.00;;\r\n", 0,
     {"task-clock": "higher", "cs": "noise", "instructions": "removed", "cycles": "uncounted"}),
    ('{"counter-value" : "1200000", "unit" : "", "event" : "instructions"}', 1,
     {"instructions": "regressed"}),
    ("1200000,,instructions,9.50%,1,100.00,,", 0, {"instructions": "noise"}),
    ("1,,instructions,1,100.00,,\n7,,branches,1,100.00,,", 0,
     {"instructions": "lower", "branches": "added"}),
])  # fmt: skip
def test_perf_stat_files_are_compared(sandbox, new, status, verdicts):
    (sandbox.folder / "base.csv").write_text(BASE_COUNTS)
    (sandbox.folder / "new.txt").write_text(new)
    found, rows = gate(sandbox, "base.csv", "new.txt")
    assert (found, {name: rows[name]["verdict"] for name in verdicts}) == (status, verdicts)
    text = sandbox.probe("diff", "base.csv", "new.txt").stdout
    assert re.search(r"1,000,000 .* instructions", text) and "<not supported>" in text
    assert "<td>1,000,000</td>" in sandbox.probe("diff", "base.csv", "new.txt", "--format=html").stdout


def test_a_perf_stat_file_is_compared_with_a_runs_counters_or_refused(build, sandbox):
    (sandbox.folder / "base.csv").write_text(BASE_COUNTS)
    (sandbox.folder / "odd.csv").write_text("\n7,alpha,beta\n")
    sandbox.preloaded("true", env={"PROBE_RUN": "plain"})
    for new, said in (("odd.csv", "odd.csv: line 2"), ("probe.out/plain", "PROBE_COUNTERS")):
        result = sandbox.probe("diff", "base.csv", new)
        assert result.status == 2 and said in result.stderr
    sandbox.preloaded("true", env={"PROBE_RUN": "counted", "PROBE_COUNTERS": "task-clock"})
    assert gate(sandbox, "base.csv", "probe.out/counted")[1]["task-clock"]["verdict"] == "lower"
