"""Attaching and steering at awkward moments and in awkward places: in the loader, during an exec,
while the process is stopped, and with little room for stubs."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import LIBPROBE, PROBE, TIMEOUT_SECONDS
from steering import (
    Target,
    attach_briefly,
    attach_while_swapping,
    finish,
    patched_files,
    started,
    status_field,
    wait_until,
    worker_of,
)


@pytest.fixture
def loader(build):
    return build("steering/loader.c")


@pytest.fixture
def target(sandbox, build, loader):
    with started(sandbox, loader, preload=False) as running:
        running.do(f"libraries {build.plugin()}")
        yield running


def begin_loading(target):
    if not target.do("begin-loading"):
        pytest.skip("this kernel's seccomp cannot hold a system call")


@contextlib.contextmanager
def suspended(pid):
    def is_stopped():
        return all(status_field(id, "State") == "T" for id in os.listdir(f"/proc/{pid}/task"))

    os.kill(pid, signal.SIGSTOP)
    wait_until(is_stopped, "it has stopped")
    yield
    wait_until(is_stopped, "it is left stopped")
    os.kill(pid, signal.SIGCONT)


def wait_until_it_waits(command):
    """Or until it has given up."""

    def is_napping():
        with contextlib.suppress(OSError, TypeError):
            return int(status_field(worker_of(command), "voluntary_ctxt_switches")) > 20

    wait_until(lambda: command.poll() is not None or is_napping(), "the command waits")


def test_a_library_that_is_being_patched_as_a_detach_begins_is_restored(target):
    with target.attached() as command:
        begin_loading(target)
        command.send_signal(signal.SIGINT)
        target.do("finish-loading")
        finish(command, how=None)
    assert patched_files(target.pid) == set()
    assert target.do("plugin 4") == 10
    target.end()


def test_libraries_that_take_turns_at_one_address_keep_their_own_functions(sandbox, build):
    attach_while_swapping(sandbox, build, 8)


def test_a_recording_goes_on_if_its_patches_cannot_be_withdrawn(sandbox, build):
    with started(sandbox, build("steering/puppet.c"), preload=False) as puppet:
        with puppet.attached() as command:
            if puppet.do("forbid-writing-code") != 0:
                pytest.skip("this kernel has no PR_SET_MDWE")
            command.send_signal(signal.SIGINT)
            _, stderr = command.communicate(timeout=TIMEOUT_SECONDS)
        assert command.returncode == 2 and "keeps its probes" in stderr
        puppet.do("alpha 1000", "threads 2")
        puppet.end()


def test_samples_that_point_into_an_unloaded_library_do_no_harm(sandbox, build, loader):
    with started(sandbox, loader, PROBE_FUNCS="alph*,plugin_wor*@libplugin") as target:
        target.do(f"libraries {build.plugin()}", "unload-under-stale-words")
        target.end()
    assert sandbox.report().calls("plugin_work") == 10


@pytest.mark.parametrize("order", ["sleepers 300", "reserve 8"])
def test_stubs_go_above_the_libraries_when_all_below_is_taken(sandbox, target, order):
    target.do(order, "reserve 3")
    with target.attached("--funcs", "*@*") as command:
        target.do("alpha 1")
        finish(command)
    report = sandbox.report()
    assert report.calls("alpha") == 1 and report.calls("fflush") == 1
    assert not any("no memory" in row["reason"] for row in report["skipped"])
    target.end()


@pytest.mark.parametrize("pages", [-300_001, 300_001])
def test_stubs_find_the_only_gap_in_reach(sandbox, target, pages):
    target.do(f"load-in-crowd {pages * 4096}")
    with target.attached() as command:
        assert target.do("plugin 4") == 10
        finish(command)
    assert sandbox.report().calls("plugin_step") == 4


def test_a_module_with_no_room_is_skipped_and_the_rest_is_probed(sandbox, target):
    target.do("load-in-crowd 0")
    with target.attached() as command:
        assert "libplugin.so is skipped" in command.said
        assert target.do("alpha 1", "plugin 4") == 10
        finish(command)
    report = sandbox.report()
    assert report.calls("alpha") == 1 and not report.rows("plugin_step")
    assert "no memory for stubs" in report.skip_reason("plugin_step")
    assert patched_files(target.pid) == set()


def test_attach_waits_for_the_exec_of_a_vfork_child(sandbox, target):
    child = target.do("spawn-slowly")
    with sandbox.start(PROBE, "attach", child, "--duration", 0.01) as command:
        wait_until_it_waits(command)
        assert target.do("") == child
        finish(command, how=None)
    assert "libprobe" not in Path(f"/proc/{target.pid}/maps").read_text()
    target.end()


def test_attach_follows_a_series_of_execs(sandbox, target):
    target.do("execs 60")
    for _ in range(6):
        attach_briefly(sandbox, target.pid)
    assert target.end().stdout == f"done {target.pid}\n"


@contextlib.contextmanager
def held_in_loader(sandbox, program, preload=""):
    """Yields the process, and what lets its loader go on."""
    gate = sandbox.folder / "gate"
    os.mkfifo(gate)
    env = {"LD_PRELOAD": f"{gate} {preload}"}
    with sandbox.start(program, env=env, stdin=subprocess.PIPE) as process:
        with open(gate, "w") as writer:
            yield process, writer.close


def test_ctl_waits_for_a_program_that_is_being_loaded(sandbox, loader):
    with held_in_loader(sandbox, loader, LIBPROBE) as (process, let_go):
        with sandbox.start(PROBE, "ctl", process.pid, "pause") as command:
            wait_until_it_waits(command)
            let_go()
            assert "is paused" in finish(command, how=None)[0]
        Target(sandbox, process).end()


@pytest.mark.parametrize("verb, rest", [("attach", "--quiet"), ("ctl", "pause")])
def test_a_process_that_is_stopped_before_it_is_loaded_is_refused(sandbox, loader, verb, rest):
    with held_in_loader(sandbox, loader) as (process, let_go):
        with suspended(process.pid):
            result = sandbox.probe(verb, process.pid, rest)
        assert result.status == 2 and "is stopped in the loader" in result.stderr
        let_go()
        Target(sandbox, process).end()


def test_a_process_that_is_stopped_in_the_loaders_hook_is_refused(sandbox, build, loader):
    with started(sandbox, loader) as target:
        target.do(f"libraries {build.plugin()}")
        begin_loading(target)
        with suspended(target.pid):
            assert "is stopped in the loader" in target.ctl("pause", status=2).stderr
        assert target.do("finish-loading", "plugin 4") == 10
        target.end()


def test_a_process_that_is_stopped_in_its_probes_is_detached_from(sandbox, build):
    with started(sandbox, build("steering/busy.c"), preload=False) as busy:
        for _ in range(4):
            with busy.attached("--timing", "all") as command, suspended(busy.pid):
                command.send_signal(signal.SIGINT)
                _, stderr = command.communicate(timeout=TIMEOUT_SECONDS)
                is_refused = command.returncode == 2 and "is stopped in" in stderr
                assert is_refused or (command.returncode, patched_files(busy.pid)) == (0, set())
        with suspended(busy.pid):
            result = sandbox.probe("attach", busy.pid, "--duration", 0.01)
            assert result.status == 0 or "is stopped in" in result.stderr
        busy.end()


def test_a_process_that_is_stopped_while_it_gets_room_is_detached_from(sandbox, build):
    def stops_with_signals_blocked():
        os.kill(target.pid, signal.SIGCONT)
        time.sleep(0.001)
        os.kill(target.pid, signal.SIGSTOP)
        wait_until(lambda: status_field(target.pid, "State") == "T", "it has stopped")
        return int(status_field(target.pid, "SigBlk"), 16) != 0

    with started(sandbox, build("steering/calling.c"), preload=False) as target:
        with target.attached("--trace", "all") as command:
            wait_until(stops_with_signals_blocked, "it is stopped while its trace grows")
            with suspended(target.pid):
                command.send_signal(signal.SIGINT)
                _, stderr = command.communicate(timeout=TIMEOUT_SECONDS)
                assert (command.returncode, patched_files(target.pid)) == (0, set()), stderr
        target.end()


def test_counts_stay_exact_when_a_process_is_steered_while_stopped_in_its_probes(sandbox, build):
    with started(sandbox, build("steering/busy.c"), PROBE_FUNCS="steady") as busy:
        for _ in range(6):
            busy.ctl("add", "churn_*")
            with suspended(busy.pid):
                result = sandbox.probe("ctl", busy.pid, "remove", "churn_*")
            assert result.status == 0 or "is stopped in" in result.stderr
        result = busy.end()
    sandbox.report().assert_counts(result.calls)
