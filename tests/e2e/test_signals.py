"""Signal handlers are probed too, and may interrupt a probe or a fold at any instruction."""

import pytest
from harness import THOROUGH, scenarios

HANDLERS = "signals/handlers.c"
SINGLE_STEP = "signals/single_step.c"
TIMER_SCENARIOS = [name for name in scenarios(HANDLERS) if name != "fault_and_resume"]


@pytest.mark.parametrize("scenario", TIMER_SCENARIOS)
def test_timer_handlers_lose_no_call(build, sandbox, toolchain, setting, scenario):
    sandbox.check(build(HANDLERS, toolchain=toolchain), scenario, env=setting)


@pytest.mark.costly
def test_a_handler_may_run_at_every_instruction(build, sandbox, toolchain, setting):
    sandbox.check(build(SINGLE_STEP, toolchain=toolchain), "call", env=setting)


def test_a_handler_may_jump_out_at_every_instruction(build, sandbox, setting):
    # One build only: the steps are the square of the slow path's length, and those are what matter.
    sandbox.check(build(SINGLE_STEP), "jump_everywhere" if THOROUGH else "jump", env=setting)


def test_a_handler_may_make_calls_throughout_a_fold(build, sandbox):
    # The handler makes calls at only some steps, so the stepped code gets to fill the ring too.
    env = {"PROBE_FUNCS": "*,!on_step_*", "PROBE_TIMING": "all"}
    sandbox.check(build(SINGLE_STEP), "call_in_fold", env=env)


@pytest.mark.parametrize(
    "scenario", ["high_rate", "alternate_stack_below", "alternate_stack_above"]
)
def test_interrupted_calls_are_still_timed(build, sandbox, scenario):
    report = sandbox.check(build(HANDLERS), scenario, env={"PROBE_TIMING": "all"})
    for name in ("on_timer_work", "scramble_times", "scramble", "work_until_finished"):
        row = report.row(name)
        assert (row["timed"], row["unwound"], row["unfinished"]) == (row["calls"], 0, 0), name
