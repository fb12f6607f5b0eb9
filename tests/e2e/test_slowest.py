"""The slowest calls of named functions, with their values, stacks and time off the CPU."""

import re
import shutil

import archives
import pytest
from harness import PROGRAMS

SOURCE = "slowest/requests.c"
HANDLE = {"PROBE_FUNCS": "handle,look_up,parse", "PROBE_ARGS": "handle(arg1, arg2:str, retval:int)"}


@pytest.fixture
def requests(build):
    return build(SOURCE, flags=["-g"])


def call_with(calls, first_value):
    """A call that lost its CPU can be slower than the one that was meant to be."""
    (call,) = [call for call in calls if call["args"][0] == first_value]
    return call


def test_the_slowest_calls_have_their_values_and_stacks(sandbox, build, toolchain):
    program = build(SOURCE, toolchain=toolchain, flags=["-g"])
    result = sandbox.compare(program, "one_thread", env=HANDLE | {"PROBE_FUNCS": "*"})
    report = sandbox.report()
    report.assert_counts(result.calls)
    row = report.row("handle")
    first, second = (call_with(row["slowest"], id) for id in (7000, 19999))
    others = [call for call in row["slowest"] if call not in (first, second)]
    assert len(others) == 3
    times = [call["ns"] for call in row["slowest"]]
    assert times == sorted(times, reverse=True) and times[0] == pytest.approx(row["max_ns"], abs=1)
    assert first["ns"] >= 0.99 * 240e6 and second["ns"] >= 0.99 * 120e6
    assert others[0]["ns"] <= 1.01 * result.measured["usual_ns"]
    assert first["args"] == [7000, "request 7000", -7000]
    assert second["args"] == [19999, "request 19999", -19999]
    assert first["at_ns"] + first["ns"] <= second["at_ns"]
    assert first["stack"] == ["submit", "rare_caller", "serve", "scenario_one_thread", "main"]
    assert not first["stack_cut"]
    assert all("usual_caller" in call["stack"] for call in others)
    lines = (PROGRAMS / SOURCE).read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if "line of submit" in text)
    assert first["sources"][0].endswith(f"requests.c:{line}")


def profile(sandbox, *command, env):
    assert sandbox.preloaded(*command, env=env).status in (0, -9)
    return sandbox.report()


@pytest.mark.parametrize("clock", ["tsc", "kernel"])
def test_a_slow_call_lists_the_calls_inside_it(sandbox, requests, clock):
    env = {"PROBE_FUNCS": "handle,look_u?,pars?", "PROBE_ARGS": "handle(arg1)", "PROBE_CLOCK": clock}
    call = call_with(profile(sandbox, requests, "one_thread", env=env).row("handle")["slowest"], 19999)
    inside = [(row["name"], row["depth"], row["calls"]) for row in call["inside"]]
    assert inside == [("look_up", 0, 1), ("parse", 1, 3)]
    assert 120e6 * 0.98 <= call["inside"][1]["ns"] <= call["inside"][0]["ns"] <= call["ns"] + 100


@pytest.mark.parametrize("scenario", ["other_thread", "forked", "killed"])
def test_they_are_kept_in_threads_children_and_killed_programs(sandbox, requests, scenario):
    report = profile(sandbox, requests, scenario, env=HANDLE)
    call = call_with(report.row("handle")["slowest"], 27000 if scenario == "other_thread" else 7000)
    assert call["stack"][:3] == ["submit", "rare_caller", "serve"]
    assert (call["tid"] == report["processes"][0]["pid"]) == (scenario == "killed")


def test_a_threads_first_call_has_its_stack_and_time_off_the_cpu(sandbox, requests):
    row = sandbox.check(requests, "first_call", env={"PROBE_FUNCS": "main,nap"}).row("nap")
    assert row["slowest"][0]["stack"][0] == "nap_once"
    assert 19_000_000 < row["off_cpu_ns"] == row["slowest"][0]["off_cpu_ns"]


@pytest.mark.parametrize("count", [0, 1, 40])
def test_their_number_can_be_chosen(sandbox, requests, count):
    env = {"PROBE_FUNCS": "only_work,wait_*", "PROBE_SLOWEST": count}
    report = profile(sandbox, requests, "off_cpu", env=env)
    times = [call["ns"] for call in report.row("only_work")["slowest"]]
    assert len(times) == count and times == sorted(times, reverse=True)
    assert report.row("wait_then_work")["slowest"] == []


def test_bad_pointers_are_harmless_and_strings_stay_text(sandbox, requests):
    env = {"PROBE_ARGS": "show(arg1:str, arg2->0, arg2->8:str, arg2->16:int)", "PROBE_SLOWEST": 9}
    calls = sandbox.check(requests, "pointers", env=env).row("show")["slowest"]
    fields = [42, "inner", -3]
    assert [call["args"] for call in sorted(calls, key=lambda call: call["at_ns"])] == [
        [None] * 4,
        [None] * 4,
        [None, *fields],
        ["xxx...", *fields],
        ["x" * 512 + "...", *fields],
        ["\\x1b[2J<b>\\xff", *fields],
    ]


@pytest.mark.parametrize("funcs", ["wrapper", "wrapper,parse", "wrapper,*"])
@pytest.mark.parametrize("timing", ["auto", "all"])
def test_a_call_that_ends_in_its_tail_callee_has_a_stack(sandbox, requests, funcs, timing):
    env = {"PROBE_FUNCS": funcs, "PROBE_TIMING": timing, "PROBE_ARGS": "wrapper(arg1)"}
    calls = profile(sandbox, requests, "tail_call", env=env).row("wrapper")["slowest"]
    assert call_with(calls, 100_000_000)["ns"] >= 0.99 * 100e6
    assert [call["stack"] for call in calls] == [["scenario_tail_call", "main"]] * 5


def test_recursive_calls_each_have_their_own(sandbox, requests):
    report = profile(sandbox, requests, "recursion", env={"PROBE_ARGS": "descend(arg1)"})
    calls = {call["args"][0]: call["stack"] for call in report.row("descend")["slowest"]}
    assert calls == {n: ["descend"] * (2 - n) + ["scenario_recursion", "main"] for n in range(3)}


def test_a_stack_leads_through_a_signal_frame(sandbox, requests):
    report = profile(sandbox, requests, "in_handler", env={"PROBE_FUNCS": "parse"})
    stack = report.row("parse")["slowest"][0]["stack"]
    assert stack[0] == "on_signal" and stack[-2:] == ["scenario_in_handler", "main"]


def test_a_finished_run_has_names_and_no_stack_contents(sandbox, requests):
    copy = shutil.copy(requests, sandbox.folder / "program")
    sandbox.preloaded("./program", "secret", env={"PROBE_FUNCS": "parse"})
    copy.unlink()
    assert sandbox.report().row("parse")["slowest"][0]["stack"] == ["scenario_secret", "main"]
    (stored,) = sandbox.out.glob("*/*.probe")
    assert b"ABCDEFGHIJKLMNOP" not in archives.plain_bytes(stored)


def test_another_build_is_not_used_to_name_a_stack(sandbox, build, requests):
    copy = shutil.copy(requests, sandbox.folder / "program")
    sandbox.preloaded("./program", "killed", env={"PROBE_FUNCS": "handle"})
    shutil.copy(build(SOURCE, flags=["-O0"]), copy)
    call = sandbox.report().row("handle")["slowest"][0]
    assert call["stack_cut"] and re.fullmatch(r"0x\w+@program", " ".join(call["stack"]))


def test_waiting_inside_the_probes_is_no_time_off_the_cpu(sandbox, requests):
    env = {"PROBE_FUNCS": "none", "PROBE_ARGS": "glance(arg1:str)"}
    row = profile(sandbox, requests, "crowded", env=env).row("glance")
    assert row["total_ns"] - row["off_cpu_ns"] > 90e6
    assert row["slowest"][0]["args"] == ["two\nlines"]
    assert '= "two\\nlines"' in sandbox.probe("report").stdout


def test_time_off_the_cpu_goes_to_the_call_that_waited(sandbox, requests):
    result = sandbox.preloaded(requests, "off_cpu", env={"PROBE_FUNCS": "wait_then_work,only_work"})
    waited, preempted = map(int, re.search(r"^off (\S+) (\S+)", result.stderr, re.M).groups())
    report = sandbox.report()
    row = report.row("wait_then_work")
    assert 0.95 * 100e6 <= row["off_cpu_ns"] <= row["total_ns"]
    assert row["off_cpu_ns"] == pytest.approx(waited, rel=0.2)
    assert sum(call["off_cpu_ns"] for call in row["slowest"]) == pytest.approx(row["off_cpu_ns"], 1e-3)
    assert report.row("only_work")["off_cpu_ns"] <= preempted + 5e6


@pytest.mark.parametrize(
    "entry, message",
    [
        ("handle", "expected a function and its values"),
        ("handle(arg7)", "expected arg1 to arg6, retval, or a register such as rbx or eax, at 'arg7)'"),
        ("handle(arg1:string)", "expected the type str, int or sum, at 'string)'"),
        ("handle(arg1 arg2)", "expected a comma or a closing bracket, at 'arg2)'"),
        ("handle(arg1->)", "expected an offset"),
        ("handle(" + "arg1," * 8 + "arg1)", "at most 8 values"),
    ],
)
def test_a_malformed_entry_is_pointed_at(sandbox, requests, entry, message):
    result = sandbox.compare(requests, "pointers", env={"PROBE_ARGS": f"{entry}; show(rdi)"})
    assert [message in line for line in result.diagnostics] == [True]
    assert len(sandbox.report().row("show")["slowest"][0]["args"]) == 1
    refused = sandbox.probe("run", "--args", entry, "--", requests, "pointers")
    assert refused.status == 2 and message in refused.stderr


@pytest.mark.parametrize("flag, value", [("slowest", "-1"), ("slowest", "many"), ("trace", "last:1")])
def test_a_wrong_setting_is_refused(sandbox, flag, value):
    result = sandbox.probe("run", f"--{flag}", value, "--", "true")
    assert result.status == 2 and f"'{value}'" in result.stderr
