"""A frame's function, file and line belong together, however the code was inlined and built."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
import test_sampling
from harness import PROGRAMS, Toolchain

FOLDER = PROGRAMS / "inlining"
PAGES = 200
BUILDS = {
    "gcc": ("gcc", "layers.c", ["-g"]),
    "gcc-lto": ("gcc", "layers.c", ["-g", "-flto", "-rdynamic"]),
    "gcc-split": ("gcc", "layers.c", ["-g", "-gsplit-dwarf"]),
    "gcc-c++-dwarf4": ("gcc", "layers.cpp", ["-gdwarf-4"]),
    "clang": ("clang", "layers.c", ["-g"]),
    "clang-c++": ("clang", "layers.cpp", ["-g"]),
}
needs_perf = test_sampling.pytestmark


def place(mark):
    for path in sorted(FOLDER.iterdir()):
        for number, line in enumerate(path.read_text().splitlines(), 1):
            if f"line of {mark} " in line:
                return f"{path.name}:{number}"
    raise KeyError(mark)


def bare(function):
    return re.sub(r"^space::|\(.*", "", function)


@pytest.fixture(params=BUILDS)
def program(request, build):
    compiler, source, flags = BUILDS[request.param]
    return build(FOLDER / source, toolchain=Toolchain(compiler), flags=flags)


@pytest.fixture
def plain(build):
    return build(FOLDER / "layers.c", flags=["-g"])


def test_a_slow_call_has_a_frame_for_each_inlined_function(sandbox, program):
    sandbox.compare(program, env={"PROBE_FUNCS": "leaf"})
    call = sandbox.report().row("leaf")["slowest"][0]
    names = ["inner", "middle", "outer", "main"]
    assert [bare(name) for name in call["stack"]] == names
    assert [Path(source).name for source in call["sources"]] == [place(name) for name in names]
    assert call["stack_inlined"] == [True, True, False, False]
    assert call["stack_modules"] == [program.name] * len(names)


def test_text_and_perfetto_mark_inlined_frames(sandbox, plain):
    sandbox.compare(plain, env={"PROBE_FUNCS": "leaf"})
    for format in ("text", "perfetto"):
        shown = sandbox.probe("report", "--format", format, "-o", "shown")
        assert shown.status == 0, shown.stderr
        contents = (sandbox.folder / "shown").read_bytes()
        assert b"middle (inlined) " in contents and b"outer (inlined)" not in contents


def test_a_line_whose_function_is_unknown_is_left_out(sandbox):
    source = FOLDER / "layers.c"
    assert sandbox.run("gcc", "-O2", "-g", "-gsplit-dwarf", source, "-o", "split").status == 0
    (split_off,) = sandbox.folder.glob("*.dwo")
    split_off.unlink()
    sandbox.compare("./split", env={"PROBE_FUNCS": "leaf"})
    call = sandbox.report().row("leaf")["slowest"][0]
    assert (call["stack"], call["sources"]) == (["outer", "main"], [None, None])


def sample_faults(sandbox, program, format):
    result = sandbox.probe("sample", "-e", "page-faults", "--format", format, "--", program)
    assert result.status == 0, result.stderr
    return result.stderr


@needs_perf
def test_a_sampled_line_names_its_own_function_and_its_callers(sandbox, program):
    report = json.loads(sample_faults(sandbox, program, "json"))
    row = report["lines"][0]
    assert (row["samples"], row["inlined"]) == (PAGES, True)
    assert [(bare(each["function"]), f"{Path(each['file']).name}:{each['line']}")
            for each in (row, *row["inlined_into"])] == [
        ("inner", place("the fault")), ("middle", place("middle")), ("outer", place("outer"))]
    assert bare(report["functions"][0]["name"]) == "outer"


@needs_perf
def test_sampled_lines_in_text_and_xml(sandbox, plain):
    assert (f"{place('the fault')}  inner, inlined in middle at {place('middle')}, "
            f"in outer at {place('outer')}") in sample_faults(sandbox, plain, "text")
    files = ElementTree.fromstring(sample_faults(sandbox, plain, "xml")).iter("file")
    (header,) = (file for file in files if file.get("name").endswith("layers.h"))
    assert [function.get("name") for function in header] == ["inner"]
