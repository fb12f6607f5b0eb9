"""A probe leaves no trace in registers, the stack or anything that looks at return addresses."""

import re
import shutil

import pytest
from harness import LIBPROBE, scenarios

LIVE_STATE = "machine_state/live_state.S"
OBSERVERS = "machine_state/observers.c"
SINGLE_STEP = "signals/single_step.c"

GDB_SCRIPT = """
run
while *(int *) &debugger_may_stop == 0
  stepi
  echo STEP\\n
  backtrace
end
kill
"""


@pytest.mark.parametrize("case", scenarios(LIVE_STATE))
def test_registers_flags_and_red_zone_survive(build, sandbox, setting, case):
    sandbox.check_assembly(build.assembly(LIVE_STATE), 20000, case, env=setting)


@pytest.mark.parametrize("scenario", scenarios(OBSERVERS))
def test_compiled_code_observes_no_change(build, sandbox, toolchain, setting, scenario):
    sandbox.check(build(OBSERVERS, toolchain=toolchain), scenario, env=setting)


@pytest.mark.parametrize("scenario", ["rtld_next", "origin"])
def test_the_loader_still_knows_its_caller(build, sandbox, toolchain, setting, scenario):
    library = build.library(
        "machine_state/loader_library.c",
        name="libclient.so",
        toolchain=toolchain,
        flags=["-Wl,-soname,libclient.so,--enable-new-dtags,-rpath,$ORIGIN/private"],
    )
    program = build("machine_state/loader_client.c", toolchain=toolchain, flags=[library])
    private = sandbox.folder / "lib" / "private"
    private.mkdir(parents=True)
    shutil.copy(library, private.parent)
    shutil.copy(build.plugin(toolchain=toolchain), private)
    sandbox.check(program, scenario, env={**setting, "LD_LIBRARY_PATH": private.parent})


@pytest.mark.parametrize("flags", [[], ["-no-pie"]], ids=str)
def test_a_restartable_sequence_is_still_restarted(build, sandbox, setting, flags):
    program = build("machine_state/restartable.c", flags=flags)
    sandbox.check(program, "interrupted", env=setting)


@pytest.mark.costly
def test_backtrace_reaches_main_from_every_instruction(build, sandbox, toolchain, setting):
    sandbox.check(build(SINGLE_STEP, toolchain=toolchain), "unwind", env=setting)


def test_backtrace_reaches_main_from_a_jump_in_spare_bytes(build, sandbox, setting):
    sandbox.check(build(SINGLE_STEP), "unwind_in_spare_bytes", env=setting)


def test_backtrace_reaches_main_from_inside_a_fold(build, sandbox):
    # With the handler left unprobed, it is the stepped code that fills the ring.
    env = {"PROBE_FUNCS": "*,!on_step_*", "PROBE_TIMING": "all"}
    sandbox.check(build(SINGLE_STEP), "unwind_in_fold", env=env)


def test_a_crash_handler_unwinds_and_resumes(build, sandbox, toolchain, setting):
    sandbox.check(build("signals/handlers.c", toolchain=toolchain), "fault_and_resume", env=setting)


def gdb_backtraces(sandbox, program, env):
    """One backtrace for each instruction of a few calls. Only the program gets `env`."""
    script = sandbox.folder / "steps.gdb"
    variables = "".join(f"set environment {name}={value}\n" for name, value in env.items())
    script.write_text("set startup-with-shell off\n" + variables + GDB_SCRIPT)
    result = sandbox.run("gdb", "-nx", "-batch", "-x", script, "--args", program, "under_debugger")
    if "ptrace: Operation not permitted" in result.stderr:
        pytest.skip("ptrace is not permitted")
    assert result.status == 0, result.stderr
    return result.stdout.split("STEP\n")[1:]


@pytest.mark.costly
def test_gdb_unwinds_to_main_from_every_instruction(build, sandbox, toolchain, setting):
    program = build(SINGLE_STEP, toolchain=toolchain)
    probed = gdb_backtraces(sandbox, program, {**setting, "LD_PRELOAD": LIBPROBE})
    assert [trace for trace in probed if not re.search(r"^#.* main \(", trace, re.MULTILINE)] == []
    assert len(probed) > len(gdb_backtraces(sandbox, program, {})), "no stub was stepped through"


def test_perf_unwinds_to_main_from_inside_stubs(build, sandbox):
    record = "perf record -o perf.data -q -N --no-inherit -e cpu-clock:u -F 999".split()
    record += ["--call-graph", "dwarf,2048"]
    if not shutil.which("perf") or sandbox.run(*record, "true").status != 0:
        pytest.skip("perf cannot sample here")
    preload = ["env", f"LD_PRELOAD={LIBPROBE}", "PROBE_TIMING=all"]
    result = sandbox.run(*record, *preload, build(SINGLE_STEP), "under_sampler")
    assert result.status == 0, result.stderr
    script = sandbox.run("perf", "script", "-i", "perf.data", "--no-inline", "-F", "ip,sym")
    samples = script.stdout.split("\n\n")
    reaches_main = ["main" in sample.split() for sample in samples]
    in_loop = [index for index, sample in enumerate(samples) if "scramble_times" in sample.split()]
    during_loop = reaches_main[in_loop[0] : in_loop[-1] + 1]
    # Stubs take most of the loop's time, so without their unwind tables most samples would fail.
    assert sum(during_loop) >= 0.95 * len(during_loop)
    sandbox.report().assert_counts(result.calls)
