"""Child processes and libraries loaded later join one run, and no call is counted twice."""

import os
import re
import shutil
import tempfile

import pytest
from harness import EXIT_UNSUPPORTED, LIBPROBE, PROBE, scenarios

FAMILY = "processes/family.c"
HOST = "processes/plugin_host.c"


@pytest.mark.parametrize("scenario", [name for name in scenarios(FAMILY) if name != "child"])
def test_all_processes_are_merged_into_one_run(build, sandbox, toolchain, setting, scenario):
    sandbox.check(build(FAMILY, toolchain=toolchain), scenario, env=setting)
    assert list(sandbox.folder.rglob("probe.out")) == [sandbox.out]
    assert len({path.resolve() for path in sandbox.out.iterdir() if path.is_dir()}) == 1


@pytest.mark.parametrize("scenario", ["fork", "posix_spawn"])
def test_each_child_is_listed_and_only_the_parent_prints(build, sandbox, scenario):
    result = sandbox.compare(build(FAMILY), scenario)
    assert len({process["pid"] for process in sandbox.report()["processes"]}) == 4
    table = [line for line in result.stderr.splitlines() if not line.startswith("calls ")]
    assert sum("scramble" in line.split() for line in table) == 1


def test_a_first_process_that_has_lost_its_folder_still_prints_its_table(build, sandbox):
    with tempfile.TemporaryDirectory() as public:
        os.chmod(public, 0o755)
        shutil.copy(PROBE, public)
        env = {"LD_PRELOAD": shutil.copy(LIBPROBE, public)}
        result = sandbox.run(build(FAMILY), "unprivileged_server", env=env)
    if result.status == EXIT_UNSUPPORTED:
        pytest.skip(result.stderr)
    assert re.search(rf" {result.calls['silent_call']:,} .* silent_call$", result.stderr, re.M)
    assert "`probe report`" in result.diagnostics[0]


@pytest.mark.parametrize("scenario", [name for name in scenarios(HOST) if name != "timed"])
def test_loaded_libraries_are_counted_from_constructor_to_destructor(
    build, sandbox, toolchain, setting, scenario
):
    setting["PLUGIN"] = build.plugin(toolchain=toolchain)
    setting["VARIANT"] = build.library(
        "processes/plugin.c", name="libvariant.so", toolchain=toolchain, flags=["-DVARIANT"]
    )
    report = sandbox.check(build(HOST, toolchain=toolchain), scenario, env=setting)
    assert report.calls("plugin_construct") == report.calls("plugin_destruct") > 0


def test_constructors_of_linked_libraries_are_counted(build, sandbox, toolchain, setting):
    plugin = build.plugin(toolchain=toolchain)
    program = build(HOST, toolchain=toolchain, flags=["-Wl,--no-as-needed", plugin])
    report = sandbox.check(program, "left_open", env={**setting, "PLUGIN": plugin})
    assert report.row("plugin_construct", "libplugin.so")["calls"] == 1


def test_a_name_selects_a_function_that_is_loaded_later(build, sandbox):
    env = {"PROBE_FUNCS": "plugin_step", "PLUGIN": build.plugin()}
    result = sandbox.compare(build(HOST), "reloaded", env=env)
    assert result.diagnostics == []
    assert sandbox.report().row("plugin_step")["timed"] == result.calls["plugin_step"] == 15 * 1002


def test_patching_a_loaded_library_is_charged_to_nobody(build, sandbox):
    """The caller of dlopen is reported nearer to its time without patching than to that with it."""

    def times(attempt):
        env = {"PLUGIN": "libstdc++.so.6", "XDG_CACHE_HOME": sandbox.folder / f"cache{attempt}"}
        native = sandbox.run(build(HOST), "timed", env=env)
        env["PROBE_FUNCS"] = "load_library,*@libstdc++*"
        probed = sandbox.preloaded(build(HOST), "timed", env=env)
        reported = sandbox.report().row("load_library")["total_ns"]
        return int(native.stdout), int(probed.stdout), reported

    # Other load on the machine only ever adds time.
    native, with_patching, reported = map(min, zip(*map(times, range(3))))
    assert reported - native < with_patching - reported


def test_the_table_tells_of_processes_that_run_on(sandbox):
    script = "mkfifo up never; (echo >up; read line <never) >/dev/null 2>&1 & read line <up"
    assert "are still running" in sandbox.preloaded("sh", "-c", script).stderr
