"""`probe diff` fails for a function that really is slower, and for nothing else."""
import json
import shutil

import pytest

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
    assert diff("wait=200", threshold=150)[0] == 0
    text = sandbox.probe("diff", "probe.out/base", "probe.out/new")
    assert text.status == 0 and "1 slower" in text.stdout
    page = sandbox.probe("diff", "probe.out/base", "probe.out/new", "--format", "html").stdout
    assert '<tr class="slower"><td>wait_a_while</td><td>&#60;i&#62;new</td>' in page


def test_gate_with_nothing_to_judge_is_an_error(build, sandbox):
    sandbox.preloaded(build("reports/tunable.c"), env={"PROBE_TIMING": "count"})
    for threshold, said in (("10", "nothing to judge"), ("ten", "not a percentage")):
        result = sandbox.probe("diff", "probe.out", "probe.out", "--fail-over", threshold)
        assert result.status == 2 and said in result.stderr
