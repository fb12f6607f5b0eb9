"""Code that is no function, or that its program inspects, is left as it is."""

import json
import shutil

import pytest
from harness import PROGRAMS, Toolchain

STUBS = "foreign_code/stubs.S"

LINKAGE_TABLES = {
    "bfd": ["-fuse-ld=bfd"],
    "bfd-ibt": ["-fuse-ld=bfd", "-fcf-protection=full", "-Wl,-z,ibtplt"],
    "gold": ["-fuse-ld=gold"],
    "lld": ["-fuse-ld=lld"],
    "lld-retpoline": ["-fuse-ld=lld", "-Wl,-z,retpolineplt"],
    "mold": ["-fuse-ld=mold"],
}


def listing(sandbox, binary, *flags):
    result = sandbox.probe("list", binary, "--format", "json", *flags)
    assert result.status == 0, result.stderr
    return json.loads(result.stdout)


def test_stubs_are_not_functions_but_lone_tail_calls_are(build, sandbox, setting):
    report = sandbox.check_assembly(build.assembly(STUBS), 300, env=setting)
    assert not [row for row in report["functions"] + report["skipped"] if "stub_" in row["name"]]


def test_a_stub_that_is_named_is_skipped_with_the_reason(build, sandbox):
    plain, _ = build.assembly(STUBS)
    sandbox.compare(plain, 300, env={"PROBE_FUNCS": "stub_plain,ends_in_stub"})
    report = sandbox.report()
    assert "linkage stub" in report.skip_reason("stub_plain")
    assert report.calls("ends_in_stub") == 300


@pytest.mark.parametrize("table", LINKAGE_TABLES)
def test_a_linkage_table_is_known_without_its_name(build, sandbox, table):
    flags = LINKAGE_TABLES[table]
    if not shutil.which(linker := flags[0].replace("-fuse-ld=", "ld.")):
        pytest.skip(f"{linker} is not installed")
    program = build("foreign_code/imports.c", toolchain=Toolchain("clang"), flags=flags)
    renamed = sandbox.folder / "renamed"
    renamed.write_bytes(program.read_bytes().replace(b".plt\0", b".ext\0").replace(b".plt.s", b".ext.s"))
    renamed.chmod(0o755)
    functions = [listing(sandbox, binary)["modules"][0]["functions"] for binary in (program, renamed)]
    assert functions[0] == functions[1]
    row = sandbox.check(renamed, env={"PROBE_FUNCS": "*@*", "PROBE_TIMING": "all"}).row("parse")
    assert (row["timed"], row["lower_bound"]) == (100, False)


@pytest.mark.skipif(not shutil.which("mcs"), reason="Mono is not installed")
@pytest.mark.parametrize("functions", ["*", "*@*"])
def test_mono_runs_as_usual(sandbox, functions):
    compiled = sandbox.run("mcs", "-out:managed.exe", PROGRAMS / "foreign_code/managed.cs")
    assert compiled.status == 0, compiled.stderr
    assert sandbox.run("mono", "--aot", "managed.exe").status == 0
    probed = sandbox.compare("mono", "managed.exe", env={"PROBE_FUNCS": functions})
    assert probed.stdout.count("NullReferenceException DivideByZeroException") == 4
    report = sandbox.report()
    assert report.calls("mono_main") == 1
    assert "Mono" in report.skip_reason("Managed_Work_int")
    assert not [row for row in report["skipped"] if row["name"].startswith("plt_")]
