"""Builds test programs, runs them with and without libprobe.so, and reads their reports."""

import contextlib
import fcntl
import hashlib
import json
import os
import re
import shlex
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

REPO = Path(__file__).resolve().parents[2]
PROGRAMS = REPO / "tests" / "programs"
BUILD = Path(os.environ.get("LIBPROBE_BUILD", REPO / "build")).resolve()
LIBPROBE = BUILD / "libprobe.so"
PROBE = BUILD / "probe"

# tests/long/thorough sets this, for the variants that take too long to run on every change.
THOROUGH = "LIBPROBE_THOROUGH" in os.environ

# tests/long/glibc sets these, to have the test programs run on another glibc than the system's.
FLAGS = shlex.split(os.environ.get("LIBPROBE_TEST_FLAGS", ""))
CXX_FLAGS = shlex.split(os.environ.get("LIBPROBE_TEST_CXX_FLAGS", ""))

TIMEOUT_SECONDS = 600 if THOROUGH else 60

# A program exits with this when the machine lacks something that it needs.
EXIT_UNSUPPORTED = 77

SETTINGS = {
    "default": {},
    "time-all": {"PROBE_TIMING": "all"},
    "every-module": {"PROBE_FUNCS": "*@*"},
}


def scenarios(source):
    """The names that a program defines with SCENARIO, or an assembly file with CASE."""
    names = re.findall(r"^(?:SCENARIO\(|CASE )(\w+)", (PROGRAMS / source).read_text(), re.MULTILINE)
    assert names
    return names


@dataclass(frozen=True)
class Toolchain:
    compiler: str = "gcc"
    optimisation: str = "-O2"

    def __str__(self):
        return self.compiler + self.optimisation

    def command(self, cxx):
        driver = {"gcc": "g++", "clang": "clang++"}[self.compiler] if cxx else self.compiler
        return [driver, self.optimisation, *(CXX_FLAGS if cxx else [])]


TOOLCHAINS = [Toolchain(cc, level) for cc in ("gcc", "clang") for level in ("-O0", "-O2")]


class Builder:
    """Compiles each program once per pytest run, also across xdist workers."""

    def __init__(self, cache):
        self.cache = cache

    def __call__(self, *sources, toolchain=Toolchain(), flags=(), name=None):
        """Returns the binary. Sources are absolute or relative to tests/programs."""
        paths = [PROGRAMS / source for source in sources]
        command = toolchain.command(cxx=any(path.suffix == ".cpp" for path in paths))
        command += ["-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror", "-pthread"]
        command += map(str, [*paths, *flags, *FLAGS])
        folder = self.cache / hashlib.sha256(repr(command).encode()).hexdigest()[:16]
        folder.mkdir(parents=True, exist_ok=True)
        binary = folder / (name or paths[0].stem)
        with open(folder / ".lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not binary.exists():
                done = subprocess.run([*command, "-o", binary], capture_output=True, text=True)
                assert done.returncode == 0, f"{' '.join(command)}\n{done.stderr}"
        return binary

    def library(self, *sources, name, flags=(), **options):
        return self(*sources, name=name, flags=["-shared", "-fPIC", *flags], **options)

    def plugin(self, **options):
        return self.library("processes/plugin.c", name="libplugin.so", **options)

    def assembly(self, source, flags=(), **options):
        """Links assembly functions with the state-printing driver: as written, and counting."""
        sources = ["assembly/driver.c", "assembly/call_with_state.S", source]
        return [self(*sources, flags=[*flags, *more], **options) for more in ([], ["-DCOUNTING"])]


@dataclass
class Result:
    status: int  # negative: killed by that signal
    stdout: str
    stderr: str

    def _lines_matching(self, pattern):
        return re.findall(f"^{pattern}$", self.stdout + "\n" + self.stderr, re.MULTILINE)

    @property
    def calls(self):
        """The program's own counts: its `calls NAME N` lines, summed over its processes."""
        counts = {}
        for name, count in self._lines_matching(r"calls (.+) (\d+)"):
            counts[name] = counts.get(name, 0) + int(count)
        return counts

    @property
    def call_ranges(self):
        """Its `between NAME LEAST MOST` lines, for calls that may have been cut short."""
        lines = self._lines_matching(r"between (.+) (\d+) (\d+)")
        return {name: (int(least), int(most)) for name, least, most in lines}

    @property
    def measured(self):
        """Its `measured NAME N` lines: what it saw by its own clock, or was told by the kernel."""
        return {name: int(value) for name, value in self._lines_matching(r"measured (\w+) (\d+)")}

    @property
    def diagnostics(self):
        """The warnings and errors of the library and the command."""
        lines = self.stderr.splitlines()
        return [line for line in lines if line.startswith(("libprobe: ", "probe: "))]


class Report(dict):
    """The output of `probe report --format json`."""

    def rows(self, name, module=None):
        """The rows of that name. A C++ name also matches without its parameter list."""
        return [
            row
            for row in self["functions"]
            if (row["name"] == name or row["name"].startswith(name + "("))
            and module in (None, row["module"])
        ]

    def row(self, name, module=None):
        rows = self.rows(name, module)
        assert len(rows) == 1, f"{len(rows)} rows for {name}; skipped: {self.skip_reason(name)}"
        return rows[0]

    def calls(self, name, module=None):
        return sum(row["calls"] for row in self.rows(name, module))

    def skip_reason(self, name):
        """Why the function was not probed, or None."""
        reasons = (row["reason"] for row in self["skipped"] if row["name"].split("(")[0] == name)
        return next(reasons, None)

    def assert_counts(self, expected, may_skip=()):
        """Counts are exact. Only a function in may_skip may be refused, with a reason, instead."""
        assert expected, "the program printed no counts"
        wrong = [
            f"{name}: {self.calls(name)} calls, expected {count}; skipped: {self.skip_reason(name)}"
            for name, count in expected.items()
            if self.calls(name) != count
            and not (name in may_skip and self.skip_reason(name) and not self.rows(name))
        ]
        assert not wrong, "\n".join(wrong)
        assert self["lost_events"] == 0


class Sandbox:
    """Runs commands in one folder, with a clean environment and a time-out."""

    def __init__(self, folder, cache_home):
        self.folder = folder
        self.out = folder / "probe.out"
        self.environment = {
            "PATH": "/usr/local/bin:/usr/bin:/bin",
            "LC_ALL": "C",
            "HOME": str(folder),
            "XDG_CACHE_HOME": str(cache_home),
        }

    @contextlib.contextmanager
    def start(self, *command, env=None, **popen_options):
        """Yields a process with a process group of its own, which is killed afterwards."""
        options = {
            "cwd": self.folder,
            "env": {**self.environment, **{key: str(value) for key, value in (env or {}).items()}},
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "errors": "backslashreplace",
            "start_new_session": True,
            **popen_options,
        }
        with subprocess.Popen([str(word) for word in command], **options) as process:
            try:
                yield process
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)

    def run(self, *command, timeout=TIMEOUT_SECONDS, **options):
        """Runs a command without the preload."""
        with self.start(*command, **options) as process:
            stdout, stderr = process.communicate(timeout=timeout)
        return Result(process.returncode, stdout, stderr)

    def preloaded(self, *command, env=None, **options):
        # The loader only warns about a missing preload, and the program would run unprobed.
        assert LIBPROBE.exists(), f"{LIBPROBE} is missing: build it, or set LIBPROBE_BUILD"
        return self.run(*command, env={"LD_PRELOAD": LIBPROBE, **(env or {})}, **options)

    def probe(self, *arguments, **options):
        return self.run(PROBE, *arguments, **options)

    def report(self, *runs):
        """The merged report of those runs; by default, of the latest one."""
        result = self.probe("report", *runs, "--format", "json")
        assert result.status == 0, result.stderr
        return Report(json.loads(result.stdout))

    def compare(self, *command, env=None, status=0, **options):
        """Asserts the same output and exit status with the preload; returns that run's result."""
        native = self.run(*command, env=env, **options)
        if native.status == EXIT_UNSUPPORTED:
            pytest.skip(native.stderr.strip())
        assert native.status == status, f"fails without the preload: {native.stderr}"
        probed = self.preloaded(*command, env=env, **options)
        assert probed.status == native.status, probed.stderr
        assert probed.stdout == native.stdout
        return probed

    def check(self, *command, may_skip=(), **options):
        """Like compare, and the report has the counts that the program printed; returns it."""
        probed = self.compare(*command, **options)
        report = self.report()
        report.assert_counts(probed.calls, may_skip)
        for name, (least, most) in probed.call_ranges.items():
            assert least <= report.calls(name) <= most, name
        return report

    def check_assembly(self, builds, *arguments, may_skip=(), **options):
        """Like check, for the builds of Builder.assembly: the second one supplies the counts."""
        plain, counting = builds
        probed = self.compare(plain, *arguments, **options)
        counted = self.run(counting, *arguments)
        assert counted.stdout == probed.stdout, "counting changed what the functions do"
        report = self.report()
        report.assert_counts(counted.calls, may_skip)
        return report
