"""`probe attach`."""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
import servers
from harness import BUILD, PROBE, TIMEOUT_SECONDS, Report, Result
from steering import (
    attach_briefly,
    finish,
    is_recording,
    lengthening_waits,
    mapped_bytes,
    patched_files,
    skip_if_yama_forbids,
    started,
    status_field,
    wait_until,
    worker_of,
)

NOBODY = 65534
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs a second user")


@pytest.fixture
def puppet(build):
    return build("steering/puppet.c")


@pytest.fixture
def target(sandbox, puppet):
    with started(sandbox, puppet, preload=False) as running:
        yield running


@pytest.fixture
def public_folder(puppet):
    """Has the command, the library and the program where another user can run them."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        for path in (PROBE, BUILD / "libprobe.so", puppet):
            shutil.copy(path, folder)
        yield Path(folder)


def attach_until_called(sandbox, pid, function, run, *flags):
    """Records until the function's calls have been seen to grow."""

    def calls():
        if command.poll() is not None:
            skip_if_yama_forbids(Result(command.returncode, *command.communicate()))
            pytest.fail("it has ended by itself")
        result = sandbox.probe("report", sandbox.out / run, "--format", "json")
        return Report(json.loads(result.stdout)).calls(function) if result.status == 0 else 0

    with sandbox.start(PROBE, "attach", pid, "--run", run, "--quiet", *flags) as command:
        wait_until(calls, f"{function} is called")
        first = calls()
        wait_until(lambda: calls() > first, f"{function} is called again")
        finish(command)


def outward_state(pid):
    fields = [status_field(pid, name) for name in ("Threads", "SigCgt", "SigBlk", "TracerPid")]
    return fields, sorted(os.listdir(f"/proc/{pid}/fd")), patched_files(pid), is_recording(pid)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM], ids=lambda how: how.name)
def test_it_records_until_told_and_leaves_the_process_as_it_was(sandbox, target, how):
    target.do("alpha 5", "threads 1")
    before = outward_state(target.pid)
    for calls in (100_000, 7):
        with target.attached() as command:
            target.do(f"alpha {calls}", "threads 3")
            stdout, stderr = finish(command, how)
        assert re.search(r"\balpha\b", stdout) and "Run: " in stderr
        assert outward_state(target.pid) == before
        target.do("alpha 5", "threads 2")
        report = sandbox.report()
        assert report.calls("alpha") == calls + 30
        assert (report["warnings"], report["lost_events"]) == ([], 0)
    assert target.end().stderr == ""


def test_the_duration_ends_it(sandbox, target):
    start = time.monotonic()
    attach_briefly(sandbox, target.pid, seconds=0.3)
    assert time.monotonic() - start >= 0.3
    assert patched_files(target.pid) == set()


def test_it_takes_the_flags_of_run(sandbox, target):
    before = outward_state(target.pid)
    flags = {
        "--funcs": "beta",
        "--args": "alpha(arg1)",
        "--txn": "job=begin_job[key=arg1]>end_job[key=arg1]",
        "--trace": "last:64K",
        "--counters": "page-faults,task-clock",
        "--report": "json,perfetto",
        "--out": "elsewhere",
        "--run": "mine",
    }
    with target.attached(*(word for pair in flags.items() for word in pair)) as command:
        target.do("begin 41", "end 41")
        finish(command)
    assert outward_state(target.pid) == before
    run = sandbox.folder / "elsewhere" / "mine"
    assert len(list(run.glob("*.json"))) == 1 and len(list(run.glob("*trace*"))) == 1
    report = sandbox.report(run)
    assert report.calls("beta") == 1
    assert "page-faults" in report.row("beta")["counters"]
    (slowest,) = report.row("alpha")["slowest"]
    assert slowest["args"] == [41] and slowest["stack"][0] == "begin_job"
    assert report["transactions"][0]["count"] == 1


def test_threads_old_and_new_are_recorded_with_libc_probed_too(sandbox, target):
    target.do("enter", "threads 1")
    for _ in range(2):
        with target.attached("--funcs", "*@*") as command:
            target.do("leave", "enter", "leave", "enter", "threads 70")
            finish(command)
        report = sandbox.report()
        assert (report.calls("alpha"), report.calls("hold")) == (700, 2)
        assert report.row("hold")["timed"] == 1
        assert patched_files(target.pid) == set()
    target.do("leave", "threads 1")
    target.end()


def test_an_attached_process_can_be_steered(sandbox, target):
    with target.attached("--start", "paused", "--funcs", "alpha") as command:
        target.do("alpha 1")
        target.ctl("resume")
        target.ctl("add", "beta")
        target.do("alpha 2", "beta 3")
        finish(command)
    assert [sandbox.report().calls(name) for name in ("alpha", "beta")] == [2, 3]
    assert "not being profiled" in target.ctl("pause", status=2).stderr


def test_a_library_that_is_loaded_meanwhile_is_probed_and_restored(sandbox, build, target):
    with target.attached() as command:
        target.do(f"load {build.plugin()}", "plugin 10")
        finish(command)
    assert sandbox.report().calls("plugin_step") == 11
    assert patched_files(target.pid) == set()
    target.do("unload")


def test_a_child_that_is_forked_meanwhile_is_recorded_and_restored(sandbox, target):
    with target.attached() as command:
        child = target.do("alpha 1", "fork")
        target.do("alpha 2")
        finish(command)
    assert sandbox.report().calls("alpha") == 3
    assert patched_files(child) == patched_files(target.pid) == set()
    target.do("alpha 1", "quit")
    target.end()


@pytest.mark.parametrize("end", ["exit", "kill", "exec"])
def test_it_reports_when_the_process_ends(sandbox, target, end):
    with target.attached() as command:
        target.do("alpha 9")
        if end == "exit":
            assert target.end().stderr == ""
        elif end == "kill":
            target.process.kill()
        else:
            target.do("exec", "alpha 1")
        stdout, stderr = finish(command, how=None)
    assert "alpha" in stdout and "has ended" in stderr
    assert sandbox.report().calls("alpha") == 9


def test_a_killed_command_still_detaches(sandbox, target):
    with target.attached():
        target.do("alpha 4")
    wait_until(lambda: list(sandbox.out.glob("*/*.txt")), "the report is written")
    assert patched_files(target.pid) == set()
    assert sandbox.report().calls("alpha") == 4


def test_the_next_attach_clears_up_after_a_killed_worker(sandbox, target):
    with target.attached() as command:
        os.kill(worker_of(command), signal.SIGKILL)
        assert command.wait(TIMEOUT_SECONDS) == 2
    target.do("alpha 4")
    assert sandbox.report().calls("alpha") == 4
    attach_briefly(sandbox, target.pid)
    assert patched_files(target.pid) == set() and not is_recording(target.pid)


@pytest.mark.skipif("avx" not in Path("/proc/cpuinfo").read_text(), reason="needs AVX")
def test_a_borrowed_thread_restores_itself_when_the_worker_is_killed(sandbox, build):
    def kill_while_borrowed(command):
        while command.poll() is None:
            if int(status_field(spinner.pid, "SigBlk"), 16) and (worker := worker_of(command)):
                os.kill(worker, signal.SIGKILL)
                return

    with started(sandbox, build("steering/registers.c"), preload=False) as spinner:
        for _ in range(8):
            flags = ["--funcs", "none", "--duration", 0.01]
            with sandbox.start(PROBE, "attach", spinner.pid, *flags) as command:
                kill_while_borrowed(command)
                command.wait(TIMEOUT_SECONDS)
            wait_until(lambda: not int(status_field(spinner.pid, "SigBlk"), 16), "it is restored")
        attach_briefly(sandbox, spinner.pid)
        os.kill(spinner.pid, signal.SIGUSR1)
        spinner.end()


def test_attaching_again_costs_little_memory(sandbox, target):
    attach_briefly(sandbox, target.pid)
    before, resident = mapped_bytes(target.pid), int(status_field(target.pid, "RssAnon"))
    for _ in range(10):
        attach_briefly(sandbox, target.pid)
    assert mapped_bytes(target.pid) - before < 10 * 256 * 1024
    assert int(status_field(target.pid, "RssAnon")) - resident <= 10 * 16


def test_a_process_that_has_only_just_started(sandbox, puppet):
    with sandbox.start(puppet, stdin=subprocess.PIPE) as process:
        attach_briefly(sandbox, process.pid)
        process.communicate(timeout=TIMEOUT_SECONDS)
    assert process.returncode == 0


@pytest.mark.parametrize("flags", [[], ["--funcs", "*@*", "--timing", "all"]], ids=["default", "all"])
def test_threads_in_malloc_the_loader_and_handlers_do_not_notice(sandbox, build, flags):
    with started(sandbox, build("steering/busy.c"), build.plugin(), preload=False) as busy:
        for run in ("first", "second", "third"):
            attach_until_called(sandbox, busy.pid, "steady", run, *flags)
            assert sandbox.report().calls("steady") > 0
        busy.end()


@pytest.mark.parametrize("borrowed", ["epoll_wait", "futex"])
def test_blocking_calls_keep_their_results_and_time_outs(sandbox, build, borrowed):
    for ms in lengthening_waits(1600):
        with started(sandbox, build("steering/waits.c"), ms, borrowed, preload=False) as waits:
            time.sleep(ms / 2000)
            attached = sandbox.probe("attach", waits.pid, "--duration", 0.01)
            skip_if_yama_forbids(attached)
            took = dict(line.split() for line in waits.end().stdout.splitlines())
        if attached.status == 0:
            break
    # A time-out that began again would end half its length after one that the kernel keeps.
    assert int(took["epoll_wait"]) - int(took["nanosleep"]) < 0.45 * ms
    assert int(took["sigtimedwait"]) - int(took["nanosleep"]) < 0.45 * ms


def test_redis_serves_every_request_meanwhile(sandbox):
    with servers.redis(sandbox.folder, sandbox.environment) as port:
        pid = re.search(r"process_id:(\d+)", servers.redis_cli(port, "info", "server"))[1]
        client = ["redis-cli", "-h", servers.LOOPBACK, "-p", port, "-r", -1, "incr", "n"]
        with open(sandbox.folder / "replies", "w") as replies:
            with sandbox.start(*client, stdout=replies) as load:
                wait_until(lambda: servers.redis_cli(port, "get", "n"), "the load has begun")
                for run in ("first", "second"):
                    attach_until_called(sandbox, pid, "incrCommand", run)
                    assert sandbox.report().calls("incrCommand", "redis-server") > 0
                assert load.poll() is None
    numbers = (sandbox.folder / "replies").read_text().split()[:-1]
    assert numbers == [str(number + 1) for number in range(len(numbers))]


@needs_root
def test_root_attaches_to_another_user_and_keeps_the_run_to_itself(sandbox, target):
    target.do("threads 1", "become-nobody")
    before = outward_state(target.pid)
    with target.attached() as command:
        target.do("alpha 6", "threads 100")
        target.ctl("remove", "alpha")
        finish(command)
    assert outward_state(target.pid) == before
    assert sandbox.report().calls("alpha") == 1006
    for path in sandbox.out.rglob("*"):
        assert path.stat().st_uid == 0 and not path.stat().st_mode & 0o077
        assert path.stat().st_size < 1 << 30


@needs_root
def test_a_user_attaches_to_their_own_process_and_to_no_other(sandbox, public_folder, target):
    as_nobody = {"user": NOBODY, "group": NOBODY, "extra_groups": [], "cwd": public_folder}
    probe = public_folder / "probe"
    for words in (["attach", target.pid], ["ctl", target.pid, "pause"]):
        result = sandbox.run(probe, *words, **as_nobody)
        assert result.status == 2 and "as its owner or as root" in result.stderr
    with sandbox.start(public_folder / "puppet", stdin=subprocess.PIPE, **as_nobody) as own:
        own.stdout.readline()
        result = sandbox.run(probe, "attach", own.pid, "--duration", 0.01, **as_nobody)
        skip_if_yama_forbids(result)
        assert result.status == 0 and re.search(r"probes in [1-9]", result.stderr), result.stderr


def refusal(sandbox, pid, *flags):
    result = attach_briefly(sandbox, pid, *flags, status=2)
    assert not list(sandbox.folder.glob("probe.out/*/report*"))
    (message,) = result.diagnostics
    return message


def test_a_process_that_is_already_profiled_is_refused(sandbox, puppet, target):
    with started(sandbox, puppet) as preloaded:
        assert f"probe top {preloaded.pid}" in refusal(sandbox, preloaded.pid)
    with target.attached() as command:
        assert "already attached" in refusal(sandbox, target.pid)
        finish(command)


def test_a_wrong_pid_is_refused(sandbox, target):
    assert "there is no process" in refusal(sandbox, 2**22 + 1)
    assert "not a process id" in refusal(sandbox, "redis")
    target.do("enter")
    thread = max(map(int, os.listdir(f"/proc/{target.pid}/task")), key=lambda id: id != target.pid)
    assert f"give its process, {target.pid}" in refusal(sandbox, thread)
    target.process.kill()
    wait_until(lambda: len(os.listdir(f"/proc/{target.pid}/task")) == 1, "its threads have ended")
    wait_until(lambda: status_field(target.pid, "State") == "Z", "it has ended")
    assert "has ended" in refusal(sandbox, target.pid)


def test_a_static_program_is_refused(sandbox, build):
    static = build("steering/waits.c", flags=["-static"])
    with started(sandbox, static, 60_000, "read", preload=False) as waits:
        assert "statically linked" in refusal(sandbox, waits.pid)


def test_a_process_that_has_a_tracer_is_refused(sandbox, target):
    target.do("be-traced")
    assert f"traced by process {os.getpid()}" in refusal(sandbox, target.pid)


@pytest.mark.parametrize("order, cause", [("filter", "seccomp"), ("forbid-writing-code", "W^X")])
def test_a_confined_process_is_refused_and_runs_on(sandbox, target, order, cause):
    if target.do(order) != 0:
        pytest.skip("this kernel cannot confine it so")
    before = outward_state(target.pid)
    assert cause in refusal(sandbox, target.pid)
    assert outward_state(target.pid) == before
    assert not list(sandbox.folder.glob("probe.out/*"))
    target.do("alpha 1")
    target.end()


@pytest.mark.parametrize(
    "flags, message",
    [
        (["--duration", "0"], "not a number of seconds"),
        (["--duration", "soon"], "not a number of seconds"),
        (["--timing", "al"], "the nearest is 'all'"),
        (["--durration", "1"], "the nearest is --duration"),
        (["--txn", "job"], "job"),
        (["4711"], "needs one process"),
    ],
)
def test_a_wrong_flag_is_refused_before_anything_is_touched(sandbox, target, flags, message):
    before = mapped_bytes(target.pid)
    assert message in refusal(sandbox, target.pid, *flags)
    assert mapped_bytes(target.pid) == before
