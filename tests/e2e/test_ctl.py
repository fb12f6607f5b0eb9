"""`probe ctl PID pause|resume|add|remove`, and PROBE_START."""

import os
import random
import shutil
import signal
import time

import pytest
from harness import PROBE, Toolchain
from steering import (
    lengthening_waits,
    mapped_bytes,
    patched_files,
    skip_if_yama_forbids,
    started,
    status_field,
    wait_until,
)



@pytest.fixture
def puppet(build):
    return build("steering/puppet.c")


def calls(report, *names):
    return [report.calls(name) for name in names]


@pytest.mark.parametrize("timing", ["auto", "all", "count"])
def test_nothing_is_counted_during_a_pause(sandbox, puppet, timing):
    with started(sandbox, puppet, PROBE_TIMING=timing) as target:
        target.do("alpha 100001")
        assert "is paused" in target.ctl("pause").stdout
        assert "puppet" not in patched_files(target.pid)
        target.ctl("pause")
        target.do("alpha 5000", "beta 7")
        assert calls(sandbox.report(), "alpha", "beta") == [100001, 0]
        target.ctl("resume")
        target.ctl("resume")
        target.do("alpha 20", "beta 3")
        assert "Run: " in target.end().stderr
    report = sandbox.report()
    assert calls(report, "alpha", "beta") == [100021, 3]
    assert report["warnings"] == []


def test_a_pause_leaves_only_the_hooks_in_libc(sandbox, puppet):
    with started(sandbox, puppet, PROBE_FUNCS="*@*") as target:
        target.ctl("pause")
        before = sum(row["calls"] for row in sandbox.report()["functions"])
        target.do("threads 3", "fork", "quit")
        assert "Run: " in target.end().stderr
    assert sum(row["calls"] for row in sandbox.report()["functions"]) == before


@pytest.mark.parametrize("by_flag", [False, True])
def test_a_paused_start_waits_for_resume(sandbox, puppet, by_flag):
    """The pid of `probe run` stands for that of its program."""
    command = [PROBE, "run", "--start", "paused", "--", puppet] if by_flag else [puppet]
    env = {} if by_flag else {"PROBE_START": "paused"}
    with started(sandbox, *command, preload=not by_flag, **env) as target:
        target.do("alpha 9")
        assert "puppet" not in patched_files(target.pid)
        assert sandbox.report()["functions"] == []
        target.ctl("resume", pid=target.process.pid)
        target.do("alpha 4")
        target.end()
    assert sandbox.report().calls("alpha") == 4


def test_add_and_remove_touch_only_their_functions(sandbox, puppet):
    with started(sandbox, puppet, PROBE_FUNCS="none") as target:
        target.do("alpha 1", "beta 1")
        assert "probes in 1 function " in target.ctl("add", "alpha").stdout
        target.do("alpha 10", "beta 10")
        assert "probes in 3 functions" in target.ctl("add", "bet*,hold").stdout
        target.do("alpha 100", "beta 100")
        target.ctl("remove", "alpha", "hold")
        target.do("alpha 1000", "beta 1000")
        target.ctl("remove", "*")
        assert "puppet" not in patched_files(target.pid)
        target.do("alpha 10000", "beta 10000")
        target.ctl("add", "alpha")
        target.do("alpha 5")
        target.end()
    report = sandbox.report()
    assert calls(report, "alpha", "beta") == [115, 1100]
    assert report.row("alpha")["timed"] == 115
    (module,) = (module for module in report["modules"] if module["name"] == "puppet")
    assert (module["selected"], module["probed"]) == (3, 3)
    assert report["warnings"] == []


def test_adding_by_name_times_every_call_of_a_paced_function(sandbox, puppet):
    with started(sandbox, puppet) as target:
        target.do("alpha 2000000")
        timed = sandbox.report().row("alpha")["timed"]
        target.ctl("add", "alpha")
        target.do("alpha 300000")
        target.end()
    row = sandbox.report().row("alpha")
    assert row["calls"] == 2300000
    assert timed + 300000 <= row["timed"] < row["calls"]


def test_what_is_added_during_a_pause_waits_for_resume(sandbox, puppet):
    with started(sandbox, puppet, PROBE_FUNCS="beta", PROBE_START="paused") as target:
        assert "is paused" in target.ctl("add", "alpha").stdout
        target.do("alpha 1")
        target.ctl("resume")
        target.do("alpha 2", "beta 3")
        target.end()
    assert calls(sandbox.report(), "alpha", "beta") == [2, 3]


def test_a_tail_caller_keeps_its_end_when_its_callee_is_removed(sandbox, puppet):
    with started(sandbox, puppet, PROBE_FUNCS="jumper,beta") as target:
        target.do("jumper 5")
        target.ctl("remove", "beta")
        target.do("jumper 7")
        target.end()
    report = sandbox.report()
    assert calls(report, "jumper", "beta") == [12, 5]
    assert report.row("jumper")["timed"] == 12


@pytest.mark.parametrize("off, on", [("pause", "resume"), ("remove hold", "add hold")])
@pytest.mark.parametrize("selector", ["hold", "hold*"])
def test_a_return_is_not_paired_with_an_entry_from_before_a_gap(sandbox, puppet, off, on, selector):
    with started(sandbox, puppet, PROBE_FUNCS=selector) as target:
        target.do("enter")
        target.ctl(*off.split())
        target.do("leave", "enter")
        target.ctl(*on.replace("hold", selector).split())
        target.do("leave")
        row = sandbox.report().row("hold")
        assert (row["calls"], row["timed"], row["max_ns"]) == (1, 0, None)
        target.do("enter", "leave")
        target.end()
    row = sandbox.report().row("hold")
    assert (row["calls"], row["timed"]) == (2, 1)


def test_an_open_call_is_timed_across_changes_to_other_functions(sandbox, puppet):
    with started(sandbox, puppet, PROBE_FUNCS="holder,hold") as target:
        target.do("enter")
        start = time.monotonic_ns()
        target.ctl("add", "alpha")
        target.ctl("remove", "holder")
        inside = time.monotonic_ns() - start
        target.do("leave")
        target.end()
    row = sandbox.report().row("hold")
    assert (row["calls"], row["timed"]) == (1, 1)
    assert row["max_ns"] > inside * 0.95


@pytest.mark.parametrize("points", ["begin_job>end_job", "begin_job[key=arg1]>end_job[key=arg1]"])
def test_a_transaction_does_not_span_a_pause(sandbox, puppet, points):
    with started(sandbox, puppet, PROBE_TXN=f"job={points}") as target:
        target.do("begin 1", "end 1", "begin 1")
        target.ctl("pause")
        target.do("end 1", "begin 1")
        target.ctl("resume")
        target.do("end 1", "begin 2")
        target.ctl("add", "alpha")
        target.do("end 2")
        target.end()
    (job,) = sandbox.report()["transactions"]
    assert (job["count"], job["incomplete"]) == (2, 2)


def test_a_library_that_is_loaded_later_follows_the_steering(sandbox, build, puppet):
    load = f"load {build.plugin()}"
    with started(sandbox, puppet, PROBE_FUNCS="none") as target:
        assert "will apply when" in target.ctl("add", "plugin_step@libplugin").stderr
        target.do(load, "plugin 10", "unload")
        target.ctl("pause")
        target.do(load, "plugin 100")
        target.ctl("resume")
        target.do("plugin 1000")
        target.ctl("remove", "plugin_step")
        target.do("unload", load, "plugin 10000")
        target.end()
    assert sandbox.report().calls("plugin_step") == 1 + 10 + 1 + 1000


def test_a_forked_child_inherits_the_probes_and_is_steered_by_itself(sandbox, puppet):
    with started(sandbox, puppet, PROBE_FUNCS="none") as target:
        target.ctl("add", "alpha")
        child = target.do("fork")
        target.ctl("add", "beta", pid=child)
        target.ctl("add", "jumper")
        target.do("alpha 2", "beta 3", "jumper 4", "quit", "beta 50", "jumper 60")
        target.end()
    assert calls(sandbox.report(), "alpha", "beta", "jumper") == [2, 7, 60]


def test_a_program_whose_file_was_deleted_and_first_thread_has_ended(sandbox, puppet):
    copy = shutil.copy(puppet, sandbox.folder)
    with started(sandbox, copy, PROBE_FUNCS="beta") as target:
        os.remove(copy)
        target.do("hand-over")
        wait_until(lambda: status_field(target.pid, "State") == "Z", "the first thread has ended")
        for words in (["pause"], ["resume"], ["add", "alpha"]):
            target.ctl(*words)
        target.do("alpha 2", "beta 3")
        target.end()
    assert calls(sandbox.report(), "alpha", "beta") == [2, 3]


def test_a_stopped_process_is_steered_and_stays_stopped(sandbox, puppet):
    with started(sandbox, puppet, PROBE_FUNCS="none") as target:
        os.kill(target.pid, signal.SIGSTOP)
        wait_until(lambda: status_field(target.pid, "State") == "T", "it has stopped")
        target.ctl("add", "alpha")
        wait_until(lambda: status_field(target.pid, "State") == "T", "it has stopped again")
        os.kill(target.pid, signal.SIGCONT)
        target.do("alpha 2")
        target.end()
    assert sandbox.report().calls("alpha") == 2


def test_cycles_leave_no_thread_handler_descriptor_or_memory(sandbox, puppet):
    def footprint():
        (profile,) = sandbox.out.glob("*/*.probe")
        return (
            mapped_bytes(target.pid),
            profile.stat().st_blocks,
            sorted(os.listdir(f"/proc/{target.pid}/fd")),
            [status_field(target.pid, name) for name in ("Threads", "SigCgt", "SigBlk")],
        )

    def cycle():
        for words in (["add", "alpha,b*"], ["pause"], ["resume"], ["remove", "alpha,b*"]):
            target.ctl(*words)
            target.do("alpha 1")

    with started(sandbox, puppet, PROBE_FUNCS="hold") as target:
        untouched = footprint()
        cycle()
        cycle()
        before = footprint()
        for _ in range(10):
            cycle()
        assert footprint() == before
        assert before[2:] == untouched[2:]
        target.end()
    assert sandbox.report().calls("alpha") == 24


@pytest.mark.parametrize(
    "toolchain, funcs",
    [(Toolchain("gcc", "-O2"), "steady"), (Toolchain("clang", "-O2"), "*")],
    ids=str,
)
def test_busy_threads_under_signals_get_the_same_results(sandbox, build, toolchain, funcs):
    choose = random.Random(1).choice
    selectors = ["churn_*", "churn_tiny,churn_loop", "churn_tail", "churn_switch,compute", "malloc"]
    busy = build("steering/busy.c", toolchain=toolchain)
    with started(sandbox, busy, PROBE_FUNCS=funcs) as target:
        for _ in range(10):
            target.ctl("add", choose(selectors))
            target.ctl("remove", choose(selectors))
        result = target.end()
    sandbox.report().assert_counts(result.calls)


@pytest.mark.parametrize("stack", ["own", "alternate"])
def test_a_handler_returns_into_bytes_that_have_changed_meanwhile(sandbox, build, stack):
    with started(sandbox, build("steering/faulting.c"), stack, PROBE_FUNCS="none") as target:
        for orders in (["add load"], ["remove load", "add loa*"], ["add load"], ["pause"]):
            target.do("fault")
            for order in orders:
                target.ctl(*order.split())
            target.do("return")
        target.end()
    assert sandbox.report().calls("load") == 3


def test_killing_the_command_at_any_moment_does_no_harm(sandbox, build):
    with started(sandbox, build("steering/busy.c"), PROBE_FUNCS="steady") as target:
        start = time.monotonic()
        target.ctl("add", "churn_*")
        seconds = time.monotonic() - start
        for turn in range(20):
            verb = "add" if turn % 2 else "remove"
            with sandbox.start(PROBE, "ctl", target.pid, verb, "churn_*"):
                time.sleep(seconds * turn / 20)
        target.ctl("remove", "churn_*")
        result = target.end()
    sandbox.report().assert_counts(result.calls)


def test_commands_at_the_same_time_take_turns(sandbox, puppet):
    names = ["alpha", "beta", "jumper", "hold"]
    with started(sandbox, puppet, PROBE_FUNCS="none") as target:
        target.ctl("resume")
        script = " & ".join(f"{PROBE} ctl {target.pid} add {name}" for name in names)
        assert sandbox.run("sh", "-c", script + "; wait").stderr == ""
        assert "probes in 4 functions" in target.ctl("resume").stdout


@pytest.mark.parametrize("borrowed", ["nanosleep", "epoll_pwait", "write"])
def test_blocking_calls_go_on_and_time_out_however_often_they_are_stopped(sandbox, build, borrowed):
    def is_gone():
        results.append(sandbox.probe("ctl", target.pid, "resume" if len(results) % 2 else "pause"))
        skip_if_yama_forbids(results[-1])
        return results[-1].status == 2

    for ms in lengthening_waits(500):
        results = []
        with started(sandbox, build("steering/waits.c"), ms, borrowed) as target:
            wait_until(is_gone, "its waits are over")
            assert len(target.end().stdout.splitlines()) == 10
        if len(results) > 3:
            break


@pytest.mark.parametrize(
    "words, message",
    [
        (["add", "alpah"], "the nearest is 'alpha'"),
        (["remove", "alpah"], "the nearest is 'alpha'"),
        (["add", "beta,zzz*@exe"], "'zzz*@exe' matched no function"),
        (["add", "alpha@"], "no module after the @"),
        (["add"], "add needs selectors"),
        (["remove", "!alpha"], "remove takes no '!alpha'"),
        (["pause", "now"], "'now' follows it"),
        (["puase"], "the nearest is 'pause'"),
        ([], "needs a process and an action"),
    ],
)
def test_a_wrong_order_changes_nothing(sandbox, puppet, words, message):
    with started(sandbox, puppet, PROBE_FUNCS="none") as target:
        assert message in target.ctl(*words, status=2).stderr
        assert "puppet" not in patched_files(target.pid)
        target.end()
    assert sandbox.report()["warnings"] == []


def test_a_process_that_is_not_profiled_is_pointed_to_attach(sandbox, puppet):
    with started(sandbox, puppet, preload=False) as target:
        assert f"probe attach {target.pid}" in target.ctl("pause", status=2).stderr


def test_a_process_that_may_no_longer_write_its_code_keeps_its_probes(sandbox, puppet):
    with started(sandbox, puppet, PROBE_FUNCS="alpha") as target:
        if target.do("forbid-writing-code") != 0:
            pytest.skip("this kernel has no PR_SET_MDWE")
        assert "forbidden to write to its code" in target.ctl("add", "beta", status=2).stderr
        target.do("alpha 2", "beta 2")
        target.end()
    assert calls(sandbox.report(), "alpha", "beta") == [2, 0]
