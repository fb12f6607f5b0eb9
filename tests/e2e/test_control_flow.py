"""However control enters and leaves a function, the program is unchanged and counts are exact."""

import pytest
from harness import Toolchain, scenarios

EXCEPTIONS = "control_flow/exceptions.cpp"
NONLOCAL = "control_flow/nonlocal.c"
COMPILED = "control_flow/compiled_shapes.c"
SHAPES = "control_flow/shapes.S"
SHAPE_ROUNDS = 3000

# No safe patch need exist for these. They may be refused with a reason, but never miscounted.
MAY_SKIP = {
    "call_to_next_instruction",
    "data_inside_function",
    "entered_in_the_middle",
    "falls_into_next_function",
    "jump_by_arithmetic",
    "jump_into_instruction",
    "jumps_into_other_function",
    "one_byte_packed",
    "ret_as_jump",
    "syscall_next_to_exit",
}

BUILD_FLAGS = {
    "size": ["-Os"],
    "O3-unaligned": ["-O3", "-falign-functions=1"],
    "non-pie": ["-fno-pie", "-no-pie"],
    "cf-protection": ["-fcf-protection=full"],
    "no-plt": ["-fno-plt", "-Wl,-z,now"],
    "frame-pointer": ["-fno-omit-frame-pointer", "-fstack-protector-strong"],
    "no-unwind-tables": ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"],
    "data-in-code-segment": ["-Wl,-z,noseparate-code"],
}

with_each_compiler = pytest.mark.parametrize("compiler", ["gcc", "clang"])


@pytest.mark.parametrize(
    "scenario", [name for name in scenarios(EXCEPTIONS) if name != "from_faults"]
)
def test_exceptions_unwind_through_probed_calls(build, sandbox, toolchain, setting, scenario):
    sandbox.check(build(EXCEPTIONS, toolchain=toolchain), scenario, env=setting)


def test_exceptions_unwind_when_the_unwinder_is_linked_in(build, sandbox, toolchain, setting):
    program = build(EXCEPTIONS, toolchain=toolchain, flags=["-static-libstdc++", "-static-libgcc"])
    sandbox.check(program, "rethrown", env=setting)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_exception_from_a_faulting_instruction_is_caught(build, sandbox, level, setting):
    # clang accepts the flag but does not implement it.
    program = build(EXCEPTIONS, toolchain=Toolchain("gcc", level), flags=["-fnon-call-exceptions"])
    sandbox.check(program, "from_faults", env=setting, may_skip={"load_and_catch"})


@pytest.mark.parametrize(
    "source, scenario, function, calls",
    [
        (EXCEPTIONS, "through_frames", "throw_if_odd", 300),
        (NONLOCAL, "longjmp", "jump_if_odd", 10000),
    ],
    ids=["exception", "longjmp"],
)
def test_unwound_calls_are_counted_but_not_timed(
    build, sandbox, toolchain, source, scenario, function, calls
):
    program = build(source, toolchain=toolchain)
    row = sandbox.check(program, scenario, env={"PROBE_TIMING": "all"}).row(function)
    assert (row["calls"], row["unfinished"]) == (calls, 0)
    assert (row["timed"], row["unwound"]) == (calls // 2, calls // 2)


@pytest.mark.parametrize("scenario", scenarios(NONLOCAL))
def test_calls_may_end_out_of_stack_order(build, sandbox, toolchain, setting, scenario):
    sandbox.check(build(NONLOCAL, toolchain=toolchain), scenario, env=setting)


@pytest.mark.parametrize("scenario", [name for name in scenarios(COMPILED) if name != "everything"])
def test_compiled_shapes_are_counted_exactly(build, sandbox, toolchain, setting, scenario):
    sandbox.check(build(COMPILED, toolchain=toolchain), scenario, env=setting)


@with_each_compiler
@pytest.mark.parametrize("flags", BUILD_FLAGS)
def test_code_generation_flags_do_not_matter(build, sandbox, compiler, flags, setting):
    program = build(COMPILED, toolchain=Toolchain(compiler), flags=BUILD_FLAGS[flags])
    sandbox.check(program, "everything", env=setting)


def strip(sandbox, program):
    """Returns a stripped copy, and the name under which each of its functions is then shown."""
    stripped = sandbox.folder / "stripped"
    assert sandbox.run("strip", "-o", stripped, program).status == 0
    symbols = map(str.split, sandbox.run("nm", "--defined-only", program).stdout.splitlines())
    return stripped, {name: f"{int(address, 16):#x}@stripped" for address, _, name in symbols}


@pytest.mark.parametrize("flags", [[], BUILD_FLAGS["non-pie"]], ids=["pie", "non-pie"])
def test_stripped_functions_are_counted_by_address(build, sandbox, toolchain, flags, setting):
    stripped, shown_as = strip(sandbox, build(COMPILED, toolchain=toolchain, flags=flags))
    calls = sandbox.compare(stripped, "everything", env=setting).calls
    sandbox.report().assert_counts({shown_as[name]: count for name, count in calls.items()})


@pytest.mark.parametrize("shape", scenarios(SHAPES))
def test_assembly_shapes_are_counted_exactly(build, sandbox, setting, shape):
    report = sandbox.check_assembly(
        build.assembly(SHAPES), SHAPE_ROUNDS, shape, env=setting, may_skip=MAY_SKIP
    )
    assert not report.rows(shape + ".cold")


@pytest.mark.parametrize("flags", [[], BUILD_FLAGS["non-pie"]], ids=["pie", "non-pie"])
def test_assembly_shapes_behave_the_same_when_stripped(build, sandbox, toolchain, flags, setting):
    plain, _ = build.assembly(SHAPES, toolchain=toolchain, flags=flags)
    stripped, shown_as = strip(sandbox, plain)
    sandbox.compare(stripped, 300, env=setting)
    sandbox.report().assert_counts({shown_as["loop_to_entry"]: 300})


@pytest.mark.parametrize(
    "function",
    ["entered_in_the_middle", "fallen_into", "short_tail_target", "tail_conditional", "two_bytes"],
)
def test_one_selected_function_is_safe_from_unselected_neighbours(build, sandbox, function):
    plain, counting = build.assembly(SHAPES)
    sandbox.compare(plain, 300, env={"PROBE_FUNCS": function})
    calls = sandbox.run(counting, 300).calls[function]
    sandbox.report().assert_counts({function: calls}, MAY_SKIP)
