"""What `meson install` gives. tests/long/install tries other prefixes and the Debian package."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, PROBE, REPO, Sandbox
from terminal import terminal

NOBODY = 65534
SQLITE = ["sqlite3", ":memory:", "select 6 * 7"]


def help_of(*command):
    return subprocess.check_output([PROBE, *command, "--help"], text=True)


def commands():
    found = re.findall(r"^  ([a-z]+) ", help_of(), re.MULTILINE)
    assert {"run", "report", "top", "sample"} <= set(found)
    return found


@pytest.fixture(scope="module")
def installed():
    """Finds a file by its name in an installation that anybody may read."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        os.chmod(name, 0o755)
        install = ["meson", "install", "--quiet", "--no-rebuild", "-C", BUILD, "--destdir", name]
        subprocess.run(install, check=True)
        yield lambda pattern: next(path for path in Path(name).rglob(pattern) if path.is_file())


@pytest.mark.parametrize("is_linked", [False, True], ids=["direct", "symlink"])
@pytest.mark.parametrize("way", ["run", "preload"])
def test_an_unprivileged_user_can_profile(installed, way, is_linked):
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        os.chmod(name, 0o777)
        sandbox = Sandbox(Path(name), Path(name) / "cache")
        path = installed("bin/probe" if way == "run" else "libprobe.so")
        if is_linked:
            (sandbox.folder / path.name).symlink_to(path)
            path = sandbox.folder / path.name
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
        start = [path, "run", "--"] if way == "run" else ["env", f"LD_PRELOAD={path}"]
        result = sandbox.run(*start, *SQLITE, **user)
        assert (result.status, result.stdout, result.diagnostics) == (0, "42\n", [])
        assert sandbox.report().calls("sqlite3_step") >= 2


def test_each_command_has_a_manual_page_with_all_its_flags(installed, sandbox):
    def page(name):
        path = installed(f"man1/{name}.1")
        result = sandbox.run("man", "--warnings", "--nh", "-l", path, env={"MANWIDTH": 500})
        assert (result.status, result.stderr) == (0, "")
        return result.stdout

    overview = page("probe")
    for command in commands():
        assert f"probe-{command}(1)" in overview
        texts = help_of(command), page(f"probe-{command}")
        flags = [set(re.findall(r"--[a-z-]+", text)) for text in texts]
        assert flags[0] == flags[1]


def test_the_licences_are_installed(installed):
    assert "The libprobe authors" in installed("doc/libprobe/LICENSE").read_text()
    assert "uPlot" in installed("doc/libprobe/LICENSES.txt").read_text()
    notices = installed("doc/libprobe/notices.md").read_text()
    for bundled in (REPO / "runtime/reports/formats/html/vendor").glob("*.js"):
        assert re.sub(r"^d3-|graph$", "", bundled.name.split(".")[0]) in notices


COMPLETIONS = {
    "probe sam": "probe sample ",
    "probe report --for": "probe report --format ",
    "probe report --format ppr": "probe report --format pprof ",
    "probe report --format=ppr": "probe report --format=pprof ",
    "probe report --view thr": "probe report --view threads ",
    "probe report --sort off": "probe report --sort off-cpu ",
    "probe report --top a": "probe report --top all ",
    "probe report fol": "probe report folder/",
    "probe list --format j": "probe list --format json ",
    "probe run --timing c": "probe run --timing count ",
    "probe run --out f": "probe run --out folder/",
    "probe run --quiet --funcs-file fi": "probe run --quiet --funcs-file file ",
    "probe run --funcs f -- redis-benchm": "probe run --funcs f -- redis-benchmark ",
    "probe sample -o fi": "probe sample -o file ",
    "probe sample -e faults redis-benchm": "probe sample -e faults redis-benchmark ",
    "probe ctl 1 sna": "probe ctl 1 snapshot ",
    "probe top 1 --sort ca": "probe top 1 --sort calls ",
}


def test_bash_completes_commands_flags_and_values(installed, sandbox):
    (sandbox.folder / "folder").mkdir()
    (sandbox.folder / "file").touch()
    (sandbox.folder / "bashrc").write_text(
        f"PS1='> ' PATH={installed('bin/probe').parent}:$PATH\n"
        f"XDG_DATA_DIRS={installed('completions/probe').parents[2]}\n"
        ". /usr/share/bash-completion/bash_completion\n"
    )
    with terminal(sandbox, "bash", "--rcfile", "bashrc") as screen:
        screen.wait_for(">")
        for typed, completed in COMPLETIONS.items():
            screen.press("C-u", typed, "Tab", "%")
            screen.wait_for(f"> {completed}%")
        screen.press("C-u", "probe ", "Tab", "Tab")
        screen.wait_for(lambda lines: set(commands()) <= set(" ".join(lines).split()))
