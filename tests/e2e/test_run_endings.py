"""A run stays in its own folder, keeps no stack memory of what has ended, and has fresh reports."""

import contextlib
import fcntl
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import archives
import pytest
from harness import LIBPROBE, PROBE, Report
from steering import status_field, wait_until

NOBODY = 65534
FIRST_SECRET, CHILD_SECRET = b"ABCDEFGHIJKLMNOP", b"abcdefghijklmnop"
SETTINGS = {"PROBE_RUN": "run", "PROBE_FUNCS": "handle", "PROBE_SLOWEST": 1, "PROBE_REPORT": "json"}

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")


@pytest.fixture
def start(build, sandbox):
    """Starts a scenario. Its `waiting` is the first process that waits for the end of stdin."""
    with contextlib.ExitStack() as stack:

        def start(scenario, *launcher, **env):
            env = {**SETTINGS, **({} if launcher else {"LD_PRELOAD": LIBPROBE}), **env}
            command = [*launcher, build("runs/endings.c"), scenario]
            process = stack.enter_context(sandbox.start(*command, env=env, stdin=subprocess.PIPE))
            process.waiting = int(process.stdout.readline().split()[1])
            return process

        yield start


def finish(process):
    """Lets every process go on. Returns the standard error, once all have ended."""
    return process.communicate("")[1]


def secrets_in(folder):
    stored = b"".join(archives.plain_bytes(path) for path in folder.rglob("*") if path.is_file())
    return {secret for secret in (FIRST_SECRET, CHILD_SECRET) if secret in stored}


def written_report(sandbox):
    return Report(json.loads((sandbox.out / "run" / "report.json").read_text()))


def states(report):
    return [process["state"] for process in report["processes"]]


def kill(process):
    process.kill()
    process.wait()


@pytest.mark.parametrize("swap", ["link", "link_above", "folder"])
def test_no_later_step_reaches_a_folder_that_took_the_runs_place(build, sandbox, start, swap):
    settings = {"PROBE_REPORT": "text", "PROBE_FUNCS": "*", "PERF_BUILDID_DIR": sandbox.folder}
    process = start("later_steps", PLUGIN=build.plugin(), **settings)
    run = sandbox.out / "run"
    target = sandbox.folder / "other" / "run"
    target.mkdir(parents=True)
    (target / "report.txt").write_text("untouched")
    replaced = sandbox.out if swap == "link_above" else run
    replaced.rename(sandbox.folder / "moved")
    if swap == "folder":
        target = target.rename(run)
    else:
        replaced.symlink_to(target.parent if swap == "link_above" else target)
    assert sandbox.probe("ctl", process.pid, "snapshot").status == 0
    assert "is no longer the folder that the run created" in finish(process)
    assert process.returncode == 0
    assert {path.name: path.read_text() for path in target.iterdir()} == {"report.txt": "untouched"}


@pytest.mark.parametrize(
    "owner, group, mode, env, refusal",
    [
        (None, None, 0o755, {}, None),
        (None, None, 0o1777, {}, None),
        (None, None, 0o777, {}, "other users may write"),
        pytest.param(0, 0, 0o775, {}, None, marks=needs_root),
        pytest.param(0, NOBODY, 0o775, {}, "other users may write", marks=needs_root),
        pytest.param(NOBODY, NOBODY, 0o755, {}, "belongs to another user", marks=needs_root),
        pytest.param(NOBODY, NOBODY, 0o1777, {}, "belongs to another user", marks=needs_root),
        pytest.param(NOBODY, NOBODY, 0o700, {"SUDO_UID": NOBODY}, None, marks=needs_root),
    ],
)
def test_an_output_folder_is_refused_if_another_user_could_tamper_with_it(
    sandbox, owner, group, mode, env, refusal
):
    sandbox.out.mkdir()
    if owner is not None:
        os.chown(sandbox.out, owner, group)
    sandbox.out.chmod(mode)
    result = sandbox.preloaded("true", env=env)
    assert result.status == 0
    assert any(sandbox.out.iterdir()) == (refusal is None)
    assert not refusal or refusal in result.diagnostics[0]


@pytest.mark.parametrize("launcher", [[], [PROBE, "run", "--"]], ids=["preload", "run"])
def test_stacks_are_wiped_as_their_processes_end(sandbox, start, launcher):
    process = start("child_left_behind", *launcher)
    assert process.wait() == 0
    assert secrets_in(sandbox.out) == {CHILD_SECRET}
    finish(process)
    assert secrets_in(sandbox.out) == set()
    report = written_report(sandbox)
    assert states(report) == ["finished", "finished"]
    assert report.row("handle")["slowest"][0]["stack"][0] == "hold_secret"


def test_a_reader_names_and_wipes_the_stacks_of_a_killed_run(sandbox, start):
    kill(start("waiting"))
    assert secrets_in(sandbox.out) == {FIRST_SECRET}
    first = sandbox.report()
    assert secrets_in(sandbox.out) == set()
    assert first.row("handle")["slowest"][0]["stack"][0] == "hold_secret"
    assert sandbox.report() == first


def test_a_snapshot_has_names_and_no_stack_memory(sandbox, start):
    process = start("waiting")
    assert sandbox.probe("ctl", process.pid, "snapshot").status == 0
    kill(process)
    (snapshot,) = sandbox.out.glob("run/snapshot-*")
    assert secrets_in(snapshot) == set()
    report = sandbox.report(snapshot)
    assert report.row("handle")["slowest"][0]["stack"][0] == "hold_secret"
    assert states(report) == ["running"]


def test_a_killed_run_is_read_where_nothing_may_be_written(sandbox, start):
    with tempfile.TemporaryDirectory() as public:
        kill(start("waiting", PROBE_OUT=public))
        probe = shutil.copy(PROBE, public)
        (stored,) = Path(public).glob("run/*.probe")
        for path in (public, stored.parent, stored):
            os.chmod(path, 0o555)
        user = {"user": NOBODY} if os.geteuid() == 0 else {}
        result = sandbox.run(probe, "report", stored.parent, cwd=public, **user)
        assert (result.status, result.stderr) == (0, "")
        assert "(killed)" in result.stdout and "handle" in result.stdout
        assert secrets_in(stored.parent) == {FIRST_SECRET}


def test_the_last_of_workers_that_exit_together_rewrites_the_reports(sandbox, start):
    process = start("workers")
    assert process.wait() == 0
    assert written_report(sandbox).calls("handle") == 0
    assert finish(process).count("Run: ") == 1
    assert written_report(sandbox).calls("handle") == 8 * 100


def test_a_child_that_is_not_the_last_writes_no_report(sandbox):
    script = "(:); /bin/true; ls probe.out/run"
    listing = sandbox.preloaded("sh", "-c", script, env=SETTINGS).stdout
    assert ".probe" in listing and "report" not in listing


@pytest.mark.parametrize("command", [["tar", "cf", "archive", "file"], ["xz", "file"]], ids=min)
def test_a_program_that_closes_its_stderr_prints_one_table_into_a_pipe(sandbox, command):
    (sandbox.folder / "file").write_text("text")
    calls = sandbox.run("strace", "-f", *command).stderr
    (sandbox.folder / "file.xz").unlink(missing_ok=True)
    (sandbox.folder / "file").write_text("text")
    settings = SETTINGS | {"PROBE_FUNCS": "fclose"}
    result = sandbox.preloaded(*command, env=settings)
    if re.search(r"landlock_restrict_self\(.*= 0", calls):
        # From 5.6 on, xz forbids itself to start any program, so only `probe run` has the table.
        assert result.status == 0 and "`probe report` shows the run" in result.stderr
        assert sandbox.report().row("fclose")["calls"] > 0
        shutil.rmtree(sandbox.out)
        (sandbox.folder / "file.xz").unlink()
        (sandbox.folder / "file").write_text("text")
        result = sandbox.run(PROBE, "run", "--", *command, env=settings)
    assert result.status == 0 and result.stderr.count("Run: ") == 1
    assert re.search(r" fclose\b", result.stderr) and not result.diagnostics
    assert states(written_report(sandbox)) == ["finished"]


@pytest.mark.parametrize("scenario, tables", [("closed_stream", 1), ("closed_descriptor", 0)])
def test_the_reader_sees_the_end_of_a_pipe_while_the_program_goes_on(
    sandbox, start, scenario, tables
):
    process = start(scenario)
    assert process.stderr.read().count("Run: ") == tables
    assert states(sandbox.report()) == ["running"]
    process.stdin.close()
    assert process.wait() == 0
    assert written_report(sandbox).calls("handle") == 2


def waiting_helper(pid, folder):
    """The descendant that has the run's folder open, or None."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        if any(link.readlink() == folder for link in Path(f"/proc/{pid}/fd").iterdir()):
            return pid
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            return waiting_helper(int(child), folder)
    return None


def test_a_helper_goes_on_while_there_is_progress_and_says_when_it_is_stuck(sandbox, start):
    """The test stands for another process's export, and for the clock: an alarm is ten seconds."""
    process = start("waiting")
    folder = os.open(sandbox.out / "run", os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    process.stdin.close()
    wait_until(lambda: waiting_helper(process.pid, sandbox.out / "run"), "the helper has started")
    helper = waiting_helper(process.pid, sandbox.out / "run")

    def let_time_pass():
        os.kill(helper, signal.SIGALRM)
        naps = int(status_field(helper, "voluntary_ctxt_switches"))
        wait_until(lambda: int(status_field(helper, "voluntary_ctxt_switches")) > naps + 2, "it ran")

    with open(sandbox.out / "run" / ".draft-export", "wb", buffering=0) as export:
        for _ in range(30):
            export.write(b"more")
            let_time_pass()
    with pytest.raises((FileNotFoundError, ProcessLookupError)):
        for _ in range(15):
            let_time_pass()
    os.close(folder)
    assert process.wait() == 0
    assert re.findall("libprobe: .*", process.stderr.read()) == [
        "libprobe: the probe command made no progress for two minutes and was ended; "
        "`probe report` shows what was recorded"
    ]


def test_a_running_process_is_told_from_a_killed_one(sandbox, start):
    process = start("parent_and_child")
    assert states(sandbox.report()) == ["running", "running"]
    assert secrets_in(sandbox.out) == {CHILD_SECRET}
    os.kill(process.waiting, signal.SIGKILL)
    process.stdout.readline()
    assert states(sandbox.report()) == ["running", "killed"]
    assert secrets_in(sandbox.out) == set()
    text = sandbox.probe("report").stdout
    assert re.findall(r"Process \d+: \w+ \((.*)\)", text) == ["still running", "killed"]
    assert "1 of 2 processes were killed" in finish(process)


def test_a_pid_that_another_process_has_now_is_not_running(sandbox, start):
    process = start("parent_and_child")
    os.kill(process.waiting, signal.SIGKILL)
    process.stdout.readline()
    (stored,) = sandbox.out.glob("run/*.probe")
    pids = b"".join(pid.to_bytes(4, "little") for pid in (process.waiting, process.pid))
    with open(stored, "r+b") as file:
        os.pwrite(file.fileno(), os.getpid().to_bytes(4, "little"), file.read().index(pids))
    report = sandbox.report()
    assert report["processes"][1]["pid"] == os.getpid()
    assert states(report) == ["running", "killed"]


def test_a_process_in_another_pid_namespace_is_found(sandbox, start):
    launcher = ["unshare", "--map-root-user", "--pid", "--fork"]
    if sandbox.run(*launcher, "true").status:
        pytest.skip("no namespaces")
    assert start("waiting", *launcher, "env", f"LD_PRELOAD={LIBPROBE}").waiting == 1
    assert states(sandbox.report()) == ["running"]


def test_a_copy_does_not_guess_what_became_of_a_process(sandbox, start):
    start("waiting")
    copy = shutil.copytree(sandbox.out / "run", sandbox.folder / "copy")
    assert states(sandbox.report(copy)) == ["unknown"]
    assert "(end not recorded)" in sandbox.probe("report", copy).stdout
    assert secrets_in(copy) == set()


def test_a_copy_keeps_what_a_reader_of_the_original_found(sandbox, start):
    kill(start("waiting"))
    sandbox.report()
    copy = shutil.copytree(sandbox.out / "run", sandbox.folder / "copy")
    assert states(sandbox.report(copy)) == ["killed"]
