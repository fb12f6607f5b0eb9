"""The program finds its heap, descriptors, threads, children, signals and symbols untouched."""

import ctypes.util
import re
import shutil

import pytest
from harness import LIBPROBE

INSPECT = "footprint/inspect.c"


@pytest.mark.parametrize(
    "scenario", ["heap", "descriptors", "threads", "children", "children_ignored", "signals"]
)
def test_the_process_looks_the_same_from_inside(build, sandbox, toolchain, setting, scenario):
    env = {**setting, "PLUGIN": build.plugin()}
    sandbox.check(build(INSPECT, toolchain=toolchain), scenario, env=env)


@pytest.mark.parametrize("flags", [[], ["-fno-pie", "-no-pie"]], ids=["pie", "non-pie"])
def test_the_program_break_can_still_grow(build, sandbox, setting, flags):
    sandbox.check(build(INSPECT, flags=flags), "program_break", env=setting)


@pytest.mark.parametrize("scenario", ["calls_and_threads", "dlopen"])
def test_own_malloc_and_getenv_get_no_extra_call(build, sandbox, toolchain, setting, scenario):
    shutil.copy(build.plugin(), sandbox.folder)
    program = build("footprint/own_libc.c", toolchain=toolchain, flags=["-fno-builtin"])
    sandbox.check(program, scenario, env=setting)


def test_jemalloc_gets_no_extra_allocation(build, sandbox, toolchain, setting):
    jemalloc = ctypes.util.find_library("jemalloc")
    if not jemalloc:
        pytest.skip("jemalloc is not installed")
    program = build(INSPECT, toolchain=toolchain, flags=["-Wl,--no-as-needed", f"-l:{jemalloc}"])
    sandbox.check(program, "jemalloc", env=setting)


def test_the_environment_gains_at_most_one_variable(build, sandbox):
    native = set(sandbox.run(build(INSPECT), "environment").stdout.splitlines())
    probed = set(sandbox.preloaded(build(INSPECT), "environment").stdout.splitlines())
    assert native <= probed
    extra = probed - native - {f"LD_PRELOAD={LIBPROBE}"}
    assert len(extra) <= 1 and all(entry.startswith("PROBE_") for entry in extra)


def test_the_profilers_own_libc_calls_are_not_counted(build, sandbox):
    report = sandbox.check(build(INSPECT), "libc_calls", env={"PROBE_FUNCS": "*@*"})
    for name in ("clock_gettime", "ftruncate", "mmap", "mprotect", "open", "waitpid"):
        assert report.calls(name, "libc.so.6") == 0, name
    assert [row["name"] for row in report["functions"] if row["module"] == LIBPROBE.name] == []


def test_no_exported_symbol_can_capture_one_of_the_programs(sandbox):
    result = sandbox.run("nm", "--dynamic", "--defined-only", "--format=just-symbols", LIBPROBE)
    assert result.status == 0, result.stderr
    assert [name for name in result.stdout.split() if not name.startswith("libprobe_")] == []


def test_no_dependency_brings_its_symbols_into_the_program(sandbox):
    result = sandbox.run("readelf", "--dynamic", LIBPROBE)
    assert result.status == 0, result.stderr
    needed = set(re.findall(r"\(NEEDED\).*\[(.*)\]", result.stdout))
    assert needed <= {"libc.so.6", "ld-linux-x86-64.so.2"}


def test_a_program_with_address_sanitizer_runs(build, sandbox, setting):
    sandbox.check(build("durations/paced.c", flags=["-fsanitize=address"]), env=setting)
