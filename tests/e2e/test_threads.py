"""Every thread's calls are counted, however the thread starts and ends."""

import pytest
from harness import scenarios

LIFETIMES = "threads/lifetimes.c"


@pytest.mark.parametrize("scenario", scenarios(LIFETIMES))
def test_calls_of_every_thread_are_counted(build, sandbox, toolchain, setting, scenario):
    sandbox.check(build(LIFETIMES, toolchain=toolchain), scenario, env=setting)


def test_calls_from_thread_local_and_static_destructors_count(build, sandbox, toolchain, setting):
    report = sandbox.check(build("threads/destructors.cpp", toolchain=toolchain), env=setting)
    assert report.calls("last_words") == 22


def test_threads_running_at_exit_leave_unfinished_calls(build, sandbox, setting):
    report = sandbox.check(build(LIFETIMES), "running_at_exit", env=setting)
    assert report.row("sleep_forever")["unfinished"] == 2
    assert report.row("spin_forever")["unfinished"] == 2


def test_every_call_of_contending_threads_is_timed(build, sandbox):
    row = sandbox.check(build(LIFETIMES), "contending", env={"PROBE_TIMING": "all"}).row("scramble")
    assert row["timed"] == row["calls"] == sum(range(200000, 200008))
