"""A mistake gets one clear line. The library lets the program run on; the command exits 2."""
import csv
import io
import os
import random
import re
import shutil
import stat
import struct
import tempfile
from pathlib import Path

import pytest

import orchard
import stock
from harness import LIBPROBE, PROBE, Sandbox
from orchard import counts, only

NOBODY = 65534
PROFILE_VERSION_OFFSET = 8
ELF_MACHINE_OFFSET, ELF_SECTIONS_OFFSET, MACHINE_AARCH64 = 18, 40, 183

program = orchard.program_fixture


def the_line(result, *words):
    """The only diagnostic, which must have all the words."""
    assert len(result.diagnostics) == 1, result.stderr
    (line,) = result.diagnostics
    assert [word for word in words if not re.search(word, line)] == [], line
    return line


def assert_unharmed(result, *words):
    assert (result.status, result.stdout) == (0, orchard.OUTPUT), result.stderr
    return the_line(result, "^libprobe: ", *words)


def assert_refused(result, *words):
    assert (result.status, result.stdout) == (2, ""), result.stderr
    the_line(result, "^probe: ", *words)


def overwrite(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


@pytest.mark.parametrize("variable, value, words", [
    ("PROBE_TIMING", "cuont", ["PROBE_TIMING", "cuont", "count"]),
    ("PROBE_CLOCK", "kernal", ["PROBE_CLOCK", "kernal", "kernel"]),
    ("PROBE_REPORT", "text,jsno", ["PROBE_REPORT", "jsno", "json"]),
    ("PROBE_QUIET", "perhaps", ["PROBE_QUIET", "perhaps"]),
    ("PROBE_FUNC", "pear", [r"PROBE_FUNC\b", "PROBE_FUNCS"]),
    ("PROBE_RUN", "../escape", ["PROBE_RUN"]),
    ("PROBE_FUNCS", "pear,aple_red", ["aple_red", "apple_red"]),
    ("PROBE_FUNCS", "pear,melon_*", [r"melon_\*"]),
    ("PROBE_FUNCS", "pear,weigh@libmissing.so", ["libmissing"]),
    ("PROBE_FUNCS", "pear,0x3@orchard", ["0x3@orchard"]),
    ("PROBE_FUNCS", "pear,weigh@", ["weigh@"]),
], ids=lambda value: value if isinstance(value, str) else "")
def test_wrong_setting_is_named_and_recorded_and_the_rest_works(sandbox, program, variable, value,
                                                                words):
    assert_unharmed(sandbox.preloaded(program, env={variable: value}), *words)
    report = sandbox.report()
    (warning,) = report["warnings"]
    assert re.search(words[0], warning)
    assert report.calls("pear") == 13


def test_warning_shows_when_quiet_and_nothing_matched(sandbox, program):
    result = sandbox.preloaded(program, env={"PROBE_FUNCS": "melon", "PROBE_QUIET": 1})
    assert result.stderr == assert_unharmed(result, "melon") + "\n"
    assert sandbox.report()["functions"] == []


def test_warning_is_not_repeated_by_child_processes(sandbox, program):
    result = sandbox.preloaded("sh", "-c", "./orchard >/dev/null; ./orchard",
                               env={"PROBE_TIMING": "cuont"})
    assert_unharmed(result, "cuont")


@pytest.mark.parametrize("path", ["missing.txt", "/"])
def test_unreadable_selector_file_is_named(sandbox, program, path):
    result = sandbox.preloaded(program, env={"PROBE_FUNCS_FILE": path, "PROBE_FUNCS": "pear"})
    assert_unharmed(result, path)


@pytest.mark.parametrize("funcs", ["", ",,,", "!", "@", "@@", "[", "0x", "0x" + "f" * 40 + "@exe",
                                   "x" * 100_000, "*a" * 200 + "b", "\x1b[2J\n%s%n"],
                         ids=lambda funcs: ascii(funcs[:8]))
def test_nonsense_selector_never_harms_the_program(sandbox, program, funcs):
    result = sandbox.compare(program, env={"PROBE_FUNCS": funcs})
    assert len(result.diagnostics) <= 1
    assert "\x1b" not in result.stderr


def test_out_folder_that_cannot_be_made_is_named(sandbox, program):
    (sandbox.folder / "file").touch()
    assert_unharmed(sandbox.preloaded(program, env={"PROBE_OUT": "file/runs"}), "file")


@pytest.fixture
def unprivileged(build):
    """A folder with the program, and a function that runs it as a user whom permissions bind."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for binary in (LIBPROBE, PROBE):
            shutil.copy(binary, folder)
        program = orchard.install(build, folder)
        user = {}
        if os.geteuid() == 0:
            os.chown(folder, NOBODY, NOBODY)
            user = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        sandbox = Sandbox(folder, folder / "cache")
        yield sandbox, lambda: sandbox.run(program, env={"LD_PRELOAD": folder / LIBPROBE.name},
                                           **user)


def test_unwritable_out_folder_is_named_with_the_cause(unprivileged):
    sandbox, run = unprivileged
    sandbox.out.mkdir(mode=0o555)
    assert_unharmed(run(), "probe.out", "(?i)permission denied")


def test_program_that_may_be_run_but_not_read_is_named(unprivileged):
    sandbox, run = unprivileged
    (sandbox.folder / "orchard").chmod(0o111)
    assert_unharmed(run(), "orchard")


def test_library_with_damaged_section_headers_does_not_stop_the_rest(sandbox, program):
    # The loader never looks at them, so the program still works.
    overwrite(sandbox.folder / "libbasket.so", ELF_SECTIONS_OFFSET, struct.pack("<Q", 1 << 40))
    assert len(sandbox.compare(program).diagnostics) <= 1
    assert sandbox.report().calls("pear") == 13


@pytest.mark.parametrize("arguments, words", [
    (["reprot"], ["reprot", r"\breport\b"]),
    (["run", "--func-file", "x", "--", "./orchard"], ["--func-file", "--funcs-file"]),
    (["run", "--timing", "cuont", "--", "./orchard"], ["cuont", "count"]),
    (["run", "--report", "jsno", "--", "./orchard"], ["jsno", "json"]),
    (["run", "--funcs-file", "missing.txt", "--", "./orchard"], ["missing.txt"]),
    (["run", "--funcs"], ["--funcs"]),
    (["run"], []),
    (["report"], ["probe.out"]),
    (["report", "missing"], ["missing"]),
    (["report", "--format", "jsno"], ["jsno", "json"]),
    (["list"], []),
    (["list", "missing"], ["missing"]),
    (["list", "/"], []),
    (["list", stock.SAMPLES / "words.lua"], ["words.lua", "ELF"]),
], ids=lambda value: "-".join(Path(word).name for word in value))
def test_wrong_command_line_exits_2_and_runs_nothing(sandbox, program, arguments, words):
    assert_refused(sandbox.probe(*arguments), *words)
    assert not sandbox.out.exists()


def test_no_command_shows_the_commands_and_exits_2(sandbox):
    result = sandbox.probe()
    assert result.status == 2
    assert "report" in result.stderr or "--help" in result.stderr


def test_run_names_a_program_that_does_not_exist(sandbox):
    result = sandbox.probe("run", "--", "no-such-program")
    assert result.status in (2, 127)
    the_line(result, "no-such-program")


def test_list_names_a_truncated_file(sandbox, program):
    os.truncate(program, 100)
    assert_refused(sandbox.probe("list", program), "orchard")


def test_run_says_that_a_program_is_static(build, sandbox):
    program = build(stock.SAMPLES / "life.c", flags=["-static"])
    the_line(sandbox.probe("run", "--", program, 1), "static")


def test_run_says_that_a_program_is_setuid(build, sandbox):
    if os.geteuid() != 0 or os.statvfs(sandbox.folder).f_flag & os.ST_NOSUID:
        pytest.skip("cannot make a program that is setuid to another user")
    program = shutil.copy(build(stock.SAMPLES / "life.c"), sandbox.folder)
    os.chown(program, NOBODY, NOBODY)
    os.chmod(program, 0o755 | stat.S_ISUID)
    the_line(sandbox.probe("run", "--", program, 1), "(?i)set-?u(ser-)?id")


@pytest.mark.parametrize("command", [["run", "--"], ["list"]], ids=["run", "list"])
def test_program_of_another_architecture_is_explained(sandbox, program, command):
    overwrite(program, ELF_MACHINE_OFFSET, struct.pack("<H", MACHINE_AARCH64))
    result = sandbox.probe(*command, program)
    assert result.status != 0
    assert re.search("architecture|x86-64", result.diagnostics[0])


@pytest.fixture
def profiles(sandbox, program):
    """The binary files of a finished run."""
    assert sandbox.preloaded(program, env={"PROBE_RUN": "run"}).status == 0
    files = sorted((sandbox.out / "run").glob("*.probe"))
    assert files
    return files


@pytest.mark.parametrize("damage, cause", [
    (lambda path: overwrite(path, 0, b"garbage!"), "not a|damaged|magic"),
    (lambda path: overwrite(path, PROFILE_VERSION_OFFSET, struct.pack("<I", 9999)), "newer"),
    (lambda path: os.truncate(path, 20), "truncated|damaged|short"),
    (lambda path: os.truncate(path, 0), "empty|truncated|damaged|short|not a"),
], ids=["magic", "newer", "truncated", "empty"])
def test_report_names_the_damaged_file_and_the_cause(sandbox, profiles, damage, cause):
    for path in profiles:
        damage(path)
    assert_refused(sandbox.probe("report"), r"\.probe", cause)


def test_report_names_a_folder_without_a_profile(sandbox):
    (sandbox.folder / "vacant").mkdir()
    assert_refused(sandbox.probe("report", "vacant"), "vacant")


def test_report_survives_any_overwritten_word(sandbox, profiles):
    generator = random.Random(1)
    for path in profiles:
        content = path.read_bytes()
        # Most of a profile is unused space, where damage would prove nothing.
        used = [match.start() & ~3 for match in re.finditer(rb"[^\0]+", content)]
        for offset in generator.sample(used, min(60, len(used))):
            overwrite(path, offset, generator.choice([b"\xff" * 4, generator.randbytes(4)]))
            result = sandbox.probe("report", "--format", "json")
            assert result.status == 0 or (result.status == 2 and result.diagnostics), offset
            overwrite(path, offset, content[offset:offset + 4])


def test_report_names_a_file_that_it_cannot_create(sandbox, profiles):
    assert_refused(sandbox.probe("report", "-o", "missing/report.txt"), "missing/report.txt")


def test_report_notices_that_its_output_is_full(sandbox, profiles):
    with open("/dev/full", "w") as full:
        result = sandbox.probe("report", stdout=full)
    assert result.status == 2
    the_line(result, "(?i)no space")


HOSTILE_NAMES = {
    "escape-codes": "\x1b]0;title\x07\x1b[2Jpear\u009b2J",
    "line-breaks": "pear\r\nforged 1 2 3",
    "quotes": 'pear","\\ </script>',
    "formula": "=1+pear()",
    "printf": "pear%s%s%n",
    "not-utf-8": os.fsdecode(b"pear\xff\xc0"),
    "long": "pear" * 5000,
}


@pytest.mark.parametrize("kind", HOSTILE_NAMES)
def test_hostile_function_name_stays_text(sandbox, program, kind):
    name = HOSTILE_NAMES[kind]
    assert sandbox.run("objcopy", "--redefine-sym", f"pear={name}", program).status == 0
    at_exit = sandbox.compare(program, env={"PROBE_FUNCS": "*pear*,apple_red"}).stderr

    for text in (at_exit, sandbox.probe("report").stdout, sandbox.probe("list", program).stdout):
        assert "pear" in text
        assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]|^forged", text, re.M)

    found = counts(sandbox.report())
    assert found.items() >= only("apple_red").items() and sorted(found.values()) == [11, 13]
    if name.isprintable() and kind != "long":
        assert found[name, "orchard"] == 13

    rows = list(csv.DictReader(io.StringIO(sandbox.probe("report", "--format", "csv").stdout)))
    assert sorted(row["calls"] for row in rows) == ["11", "13"]
    assert not any(row["name"].startswith(("=", "+", "-", "@")) for row in rows)
