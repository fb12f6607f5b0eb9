"""A selector probes the functions that it names, and no others."""
import json
import re
from pathlib import Path

import pytest

import orchard
import stock
from orchard import IN_LIBC, IN_LIBRARY, IN_PLUGIN, IN_PROGRAM, counts, known_counts, only

LAYOUTS = {"pie": ["-fPIE", "-pie"], "fixed-address": ["-fno-pie", "-no-pie"]}

program = orchard.program_fixture


def profile(sandbox, *command, funcs=None, env=None):
    settings = {**({"PROBE_FUNCS": funcs} if funcs else {}), **(env or {})}
    assert sandbox.compare(*command, env=settings).diagnostics == []
    return sandbox.report()


def calls_by_name(report):
    return {row["name"]: row["calls"] for row in report["functions"]}


def tool(sandbox, *command):
    result = sandbox.run(*command)
    assert result.status == 0, result.stderr
    return result.stdout


def address_of(sandbox, binary, name):
    return hex(int(re.search(rf"^(\w+) . {name}$", tool(sandbox, "nm", binary), re.M)[1], 16))


@pytest.mark.parametrize("funcs, expected", [
    ("pear", only("pear")),
    ("basket_fill", only("basket_fill")),
    ("a64l", IN_LIBC),
    ("weigh", only("weigh")),
    ("pear,apple_red", only("pear", "apple_red")),
    ("pear,pear,pea*", only("pear")),
    ("apple_*", only("apple_red", "apple_green")),
    ("*_green", only("apple_green")),
    ("pe?r", only("pear")),
    ("weigh@exe", {("weigh", "orchard"): 14}),
    ("weigh@orchard", {("weigh", "orchard"): 14}),
    ("weigh@libbasket.so", {("weigh", "libbasket.so"): 30}),
    ("weigh@libbas*", {("weigh", "libbasket.so"): 30}),
    ("a64*@libc.so*", IN_LIBC),
    ("apple_*,!apple_red", only("apple_green")),
    ("apple_*,!apple_*,apple_red", only("apple_red")),
    ("apple_red,pear,!apple_*", only("pear")),
    ("weigh,!*@exe", {("weigh", "libbasket.so"): 30}),
    ("none", {}),
], ids=lambda value: value if isinstance(value, str) else "")
def test_selector_probes_exactly_its_functions(sandbox, program, funcs, expected):
    assert counts(profile(sandbox, program, funcs=funcs)) == expected


@pytest.mark.parametrize("funcs, expected", [
    (None, {**IN_PROGRAM, **IN_LIBRARY}),
    ("*", {**IN_PROGRAM, **IN_LIBRARY}),
    ("*@exe", IN_PROGRAM),
    ("*@libbasket*", IN_LIBRARY),
    ("*,!*@exe", IN_LIBRARY),
    ("*@*", {**IN_PROGRAM, **IN_LIBRARY, **IN_LIBC}),
], ids=lambda value: value if isinstance(value, str) else "")
def test_star_covers_its_modules_and_libc_only_on_request(sandbox, program, funcs, expected):
    assert known_counts(profile(sandbox, program, funcs=funcs)) == expected


def test_the_profiler_never_probes_itself(sandbox, program):
    report = profile(sandbox, program, funcs="*@*")
    assert "libprobe.so" not in {row["module"] for row in report["functions"]}


@pytest.mark.parametrize("funcs", ["press_juice", "press_*", "*@libpress*", "*"])
def test_selector_reaches_a_library_loaded_later(sandbox, program, funcs):
    report = profile(sandbox, program, "./libpress.so", funcs=funcs)
    assert known_counts(report).items() >= IN_PLUGIN.items()


def test_removal_reaches_a_library_loaded_later(sandbox, program):
    report = profile(sandbox, program, "./libpress.so", funcs="*,!press_juice")
    assert known_counts(report) == {**IN_PROGRAM, **IN_LIBRARY}


def test_module_of_a_program_started_by_a_link_answers_to_both_names(sandbox, program):
    link = sandbox.folder / "alias"
    link.symlink_to(program)
    for module in ("orchard", "alias"):
        assert counts(profile(sandbox, link, funcs=f"pear@{module}")) == {("pear", "alias"): 13}


def test_address_selects_the_function_there_and_keeps_its_name(sandbox, program):
    address = address_of(sandbox, "libbasket.so", "basket_fill")
    assert counts(profile(sandbox, program, funcs=f"{address}@libbasket.so")) == only("basket_fill")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_stripped_function_is_shown_as_an_address_that_can_be_pasted_back(build, sandbox, layout):
    program = orchard.install(build, sandbox.folder, LAYOUTS[layout])
    name = f"{address_of(sandbox, program, 'pear')}@orchard"
    tool(sandbox, "strip", program)
    assert profile(sandbox, program).row(name)["calls"] == 13

    report = profile(sandbox, program, funcs=name)
    assert counts(report) == {(name, "orchard"): 13}
    assert report.row(name)["timed"] == 13


def test_stripped_library_keeps_its_exported_names(sandbox, program):
    hidden = f"{address_of(sandbox, 'libbasket.so', 'weigh')}@libbasket.so"
    tool(sandbox, "strip", "libbasket.so")
    found = calls_by_name(profile(sandbox, program, funcs="*@libbasket.so"))
    assert (found["basket_fill"], found[hidden]) == (15, 30)


def split_debug_file(sandbox, program, debug_file):
    debug_file.parent.mkdir(exist_ok=True)
    tool(sandbox, "objcopy", "--only-keep-debug", program, debug_file)
    tool(sandbox, "objcopy", "--strip-all", f"--add-gnu-debuglink={debug_file}", program)


@pytest.mark.parametrize("place", ["orchard.debug", ".debug/orchard.debug"])
def test_names_come_from_the_file_that_debuglink_names(sandbox, program, place):
    split_debug_file(sandbox, program, sandbox.folder / place)
    assert counts(profile(sandbox, program, funcs="pear,weigh")) == only("pear", "weigh")


def test_debug_file_of_another_build_is_not_believed(build, sandbox, program):
    name = f"{address_of(sandbox, program, 'pear')}@orchard"
    debug_file = sandbox.folder / "orchard.debug"
    split_debug_file(sandbox, program, debug_file)
    tool(sandbox, "objcopy", "--only-keep-debug", build("selectors/rust_names.c"), debug_file)
    sandbox.compare(program)
    found = calls_by_name(sandbox.report())
    assert found[name] == 13
    assert not [name for name in found if "shelf" in name or name == "main"]


def test_names_come_from_the_debug_file_with_the_same_build_id(sandbox):
    libc = stock.library("libc.so.6")
    build_id = re.search(r"Build ID: (\w+)", tool(sandbox, "readelf", "-n", libc))[1]
    if not Path(f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug").exists():
        pytest.skip("libc6-dbg is not installed")
    result = sandbox.probe("list", libc, "--funcs", "_int_malloc", "--format", "json")
    assert [module["selected"] for module in json.loads(result.stdout)["modules"]] == [1]


GET_BY_NUMBER = {"store::Table::get(int)": 11}
GET_BY_TEXT = {"store::Table::get(char const*, long) const": 12}


@pytest.mark.parametrize("funcs, expected", [
    ("store::Table::get", {**GET_BY_NUMBER, **GET_BY_TEXT}),
    ("_ZN5store5Table3getEi", GET_BY_NUMBER),
    ("store::Table::*", {**GET_BY_NUMBER, **GET_BY_TEXT, "store::Table::put(int)": 13}),
    ("store::*::get", {**GET_BY_NUMBER, **GET_BY_TEXT, "store::Index::get(int)": 14}),
    ("store::Table::get,!_ZN5store5Table3getEi", GET_BY_TEXT),
], ids=lambda value: value if isinstance(value, str) else "")
def test_cxx_is_selected_by_demangled_or_mangled_name(build, sandbox, funcs, expected):
    report = profile(sandbox, build("selectors/overloads.cpp"), funcs=funcs)
    assert calls_by_name(report) == expected


@pytest.mark.parametrize("funcs, expected", [
    ("shelf::Table::get", {"shelf::Table::get": 11}),
    ("shelf::index::find", {"shelf::index::find": 12}),
    ("_RNvNtCs1234_5shelf5index4find", {"shelf::index::find": 12}),
    ("shelf::*", {"shelf::Table::get": 11, "shelf::index::find": 12}),
], ids=lambda value: value if isinstance(value, str) else "")
def test_rust_is_selected_and_shown_without_its_hash(build, sandbox, funcs, expected):
    report = profile(sandbox, build("selectors/rust_names.c"), funcs=funcs)
    assert calls_by_name(report) == expected


@pytest.mark.parametrize("name, calls", [("blend", 11), ("wcsnlen", 12)])
def test_ifunc_name_selects_the_implementation_not_the_resolver(build, sandbox, name, calls):
    report = profile(sandbox, build("selectors/ifunc.c"), funcs=name)
    assert [(row["calls"], row["timed"]) for row in report["functions"]] == [(calls, calls)]


@pytest.mark.parametrize("content", [
    b"apple_*\n!apple_red\npear\n",
    b"apple_*\n!apple_red\npear",
    b"apple_*\r\n!apple_red\r\npear\r\n",
    b"\xef\xbb\xbfapple_*\n!apple_red\npear\n",
    b"# fruit\n\napple_*  # both\n\t!apple_red \n#weigh\npear\n",
    b"\xef\xbb\xbf  apple_* \r\n\r\n \t\r\n!apple_red\t\r\n pear \r\n\r\n",
    "apple_*\r\n!apple_red\r\npear\r\n".encode("utf-16"),
], ids=["plain", "no-last-newline", "crlf", "bom", "comments-and-blanks", "all-at-once", "utf-16"])
def test_selectors_are_read_from_a_file(sandbox, program, content):
    (sandbox.folder / "funcs.txt").write_bytes(content)
    report = profile(sandbox, program, env={"PROBE_FUNCS_FILE": "funcs.txt"})
    assert counts(report) == only("apple_green", "pear")


def test_file_and_variable_add_up(sandbox, program):
    (sandbox.folder / "funcs.txt").write_text("pear\n")
    report = profile(sandbox, program, funcs="apple_red", env={"PROBE_FUNCS_FILE": "funcs.txt"})
    assert counts(report) == only("apple_red", "pear")


@pytest.mark.parametrize("text, warns", [("", True), ("# pear\n\n", True), ("none\n", False)])
def test_a_file_that_selects_nothing_by_accident_is_named(sandbox, program, text, warns):
    (sandbox.folder / "funcs.txt").write_text(text)
    result = sandbox.preloaded(program, env={"PROBE_FUNCS_FILE": "funcs.txt"})
    assert result.status == 0
    assert ["funcs.txt has no selectors" in line for line in result.diagnostics] == [True] * warns
