"""A profile outlives any end of the program, and a profiler in trouble never ends the program."""

import json
import os
import re
import resource
import signal
import stat
import sys

import pytest
from harness import LIBPROBE, Report

ENDINGS = "nothing_lost/endings.c"
LIMITS = "nothing_lost/limits.c"
KIB, MIB = 1 << 10, 1 << 20
NOBODY = 65534

STATUS_OF_ENDING = {
    "exit": 3,
    "_exit": 4,
    "quick_exit": 5,
    "exit_group": 6,
    "abort": -signal.SIGABRT,
    "sigsegv": -signal.SIGSEGV,
    "sigterm": -signal.SIGTERM,
    "sigkill": -signal.SIGKILL,
    "sigkill_group": -signal.SIGKILL,
}


@pytest.mark.parametrize("ending", STATUS_OF_ENDING)
def test_every_call_is_reported_after_any_ending(build, sandbox, toolchain, setting, ending):
    status = STATUS_OF_ENDING[ending]
    report = sandbox.check(build(ENDINGS, toolchain=toolchain), ending, env=setting, status=status)
    for name in ("main", "open_outer", "open_inner", "work_then_sleep"):
        assert (report.row(name)["calls"], report.row(name)["unfinished"]) == (1, 1), name
    assert report.row("scramble_times")["unfinished"] == 0
    if status < 0:
        assert not any(process["finished"] for process in report["processes"])


@pytest.mark.parametrize("ending", ["exit", "_exit", "abort", "sigsegv", "sigterm", "sigkill"])
def test_probe_run_prints_the_report_once_and_ends_as_the_program_did(build, sandbox, ending):
    result = sandbox.probe("run", "--", build(ENDINGS), ending)
    assert result.status == STATUS_OF_ENDING[ending]
    assert result.stdout == sandbox.run(build(ENDINGS), ending).stdout
    table = [line for line in result.stderr.splitlines() if not line.startswith("calls ")]
    assert sum("scramble" in line.split() for line in table) == 1
    sandbox.report().assert_counts(result.calls)


@pytest.mark.parametrize("attempt", range(5))
def test_sigkill_at_an_arbitrary_instruction_loses_no_call(build, sandbox, setting, attempt):
    env = {**setting, "LD_PRELOAD": LIBPROBE}
    with sandbox.start(build(ENDINGS), "until_killed", env=env) as process:
        assert process.stdout.readline() == "running\n"
        os.killpg(process.pid, signal.SIGKILL)
        assert process.wait() == -signal.SIGKILL
    calls = int.from_bytes((sandbox.folder / "calls").read_bytes(), sys.byteorder)
    report = sandbox.report()
    # The last call may have been entered without reaching its own counter.
    assert report.calls("counted_in_file") in (calls, calls + 1)


DISK_FULL = "the disk is full|No space left"
FILE_TOO_LARGE = "a file size limit|File too large"
NO_MEMORY = "memory ran out|memory is limited"
NO_CODE_WRITES = "forbidden to write to its code"


def assert_complete_or_explained(sandbox, probed, cause, out=None):
    """Either every call is there, or the report names the cause; stderr does if there is no report.

    `cause` is a regular expression, or None where nothing may be lost.
    """
    result = sandbox.probe("report", out or sandbox.out, "--format", "json")
    if result.status != 0:
        assert result.status == 2 and result.diagnostics, result.stderr
        assert cause and re.search(cause, "\n".join(probed.diagnostics)), probed.diagnostics
        return
    report = Report(json.loads(result.stdout))
    assert [name for name, calls in probed.calls.items() if report.calls(name) > calls] == []
    assert [text for text in report["warnings"] if not (cause and re.search(cause, text))] == []
    if not report["warnings"]:
        report.assert_counts(probed.calls)


@pytest.fixture
def small_disk(sandbox):
    """Mounts a file system of the given size."""
    disk = sandbox.folder / "disk"
    disk.mkdir()

    def mount(size):
        if sandbox.run("mount", "-t", "tmpfs", "-o", f"size={size},mode=700", "tmpfs", disk).status:
            pytest.skip("mounting a tmpfs is not permitted")
        return disk

    yield mount
    if disk.is_mount():
        assert sandbox.run("umount", disk).status == 0


@pytest.mark.parametrize("size", [4 * KIB, 64 * KIB, 512 * KIB, 4 * MIB])
def test_a_small_disk_never_kills_the_program(build, sandbox, small_disk, setting, size):
    disk = small_disk(size)
    env = {**setting, "PROBE_OUT": disk / "runs", "XDG_CACHE_HOME": disk / "cache"}
    probed = sandbox.compare(build(LIMITS), "work", env=env)
    assert_complete_or_explained(sandbox, probed, DISK_FULL, disk / "runs")


def test_a_disk_that_fills_up_later_keeps_the_earlier_calls(build, sandbox, small_disk, setting):
    disk = small_disk(64 * MIB)
    env = {**setting, "PROBE_OUT": disk / "runs", "FILLER": disk / "filler"}
    probed = sandbox.compare(build(LIMITS), "fill_disk", env=env)
    assert_complete_or_explained(sandbox, probed, DISK_FULL, disk / "runs")
    assert sandbox.report(disk / "runs").calls("main") == 1


@pytest.mark.parametrize(
    "limit, size",
    [("RLIMIT_FSIZE", size) for size in (0, 4 * KIB, 256 * KIB, 4 * MIB)]
    + [("RLIMIT_AS", size) for size in (12 * MIB, 24 * MIB, 64 * MIB, 512 * MIB)],
)
def test_a_limit_from_the_start_never_kills_the_program(build, sandbox, setting, limit, size):
    def set_limit():
        resource.setrlimit(getattr(resource, limit), (size, size))

    probed = sandbox.compare(build(LIMITS), "work", env=setting, preexec_fn=set_limit)
    cause = {"RLIMIT_FSIZE": FILE_TOO_LARGE, "RLIMIT_AS": NO_MEMORY}[limit]
    assert_complete_or_explained(sandbox, probed, cause)


CAUSE_OF_LOSS = {
    "forbid_file_growth": FILE_TOO_LARGE,
    "forbid_new_mappings": NO_MEMORY,
    "forbid_new_descriptors": None,
    "forbid_code_writes_then_exec": NO_CODE_WRITES,
    "forbid_code_writes_then_dlopen": NO_CODE_WRITES,
}


@pytest.mark.parametrize("scenario", CAUSE_OF_LOSS)
def test_a_limit_set_later_keeps_the_earlier_calls(build, sandbox, toolchain, setting, scenario):
    env = {**setting, "PLUGIN": build.plugin()}
    probed = sandbox.compare(build(LIMITS, toolchain=toolchain), scenario, env=env)
    assert_complete_or_explained(sandbox, probed, CAUSE_OF_LOSS[scenario])
    assert sandbox.report().calls("main") >= 1


def test_a_run_is_private_whatever_the_umask(build, sandbox):
    sandbox.check(build(LIMITS), "work", env={"PROBE_RUN": "mine"}, umask=0)
    assert stat.S_IMODE((sandbox.out / "mine").stat().st_mode) == 0o700
    assert not sandbox.out.stat().st_mode & stat.S_IWOTH


@pytest.fixture
def bystander(sandbox):
    """A folder with one file, which must both be as they were when the test ends."""
    folder = sandbox.folder / "bystander"
    folder.mkdir(mode=0o700)
    (folder / "file").write_text("untouched")
    yield folder
    assert [path.name for path in folder.iterdir()] == ["file"]
    assert (folder / "file").read_text() == "untouched"


def test_a_symlink_in_place_of_the_run_is_not_followed(build, sandbox, bystander):
    sandbox.out.mkdir()
    (sandbox.out / "mine").symlink_to(bystander)
    sandbox.compare(build(LIMITS), "work", env={"PROBE_RUN": "mine"})


def test_another_users_symlink_in_place_of_the_output_is_not_followed(build, sandbox, bystander):
    if os.geteuid() != 0:
        pytest.skip("only root can give a symlink away")
    sandbox.out.symlink_to(bystander)
    os.lchown(sandbox.out, NOBODY, NOBODY)
    assert sandbox.compare(build(LIMITS), "work").diagnostics


@pytest.mark.parametrize("target", ["file", "missing"])
def test_symlinks_in_place_of_a_runs_files_are_not_followed(build, sandbox, bystander, target):
    env = {"PROBE_RUN": "mine", "PROBE_REPORT": "text,json,csv"}
    sandbox.check(build(LIMITS), "work", env=env)
    files = [path for path in sandbox.out.rglob("*") if path.is_symlink() or path.is_file()]
    assert files
    for path in files:
        path.unlink()
        path.symlink_to(bystander / target)
    sandbox.compare(build(LIMITS), "work", env=env)


@pytest.mark.parametrize("scenario", ["strict_seccomp", "forbid_rdtsc"])
def test_a_program_that_turns_the_tsc_off_runs_on_unprobed(build, sandbox, setting, scenario):
    result = sandbox.compare(build("nothing_lost/limits.c"), scenario, env=setting)
    assert result.stdout.endswith("alive\n")
    report = sandbox.report()
    report.assert_counts(result.calls)
    assert "turned the TSC off" in report["warnings"][0]
