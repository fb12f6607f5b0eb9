"""Builds programs and runs them natively, probed or under uftrace, in interleaved rounds."""
import json
import math
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import stock

PROGRAMS = Path(__file__).resolve().parent / "programs"
BUILD = Path(os.environ.get("LIBPROBE_BUILD", stock.TESTS.parent / "build")).resolve()

# Stands for a figure that could not be measured, and spreads to all that is computed from it.
MISSING = math.nan
FAILURES = (OSError, RuntimeError, subprocess.SubprocessError)


@dataclass
class Outcome:
    seconds: float
    stdout: str

    def __getitem__(self, field):
        """A figure that the program measured itself and printed as JSON."""
        return json.loads(self.stdout)[field]


class Runner:
    def __init__(self, scratch):
        self.scratch = scratch
        self.runs = scratch / "runs"
        self.cache = scratch / "cache"
        self.failures = 0
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(scratch), "LC_ALL": "C",
                            "XDG_CACHE_HOME": str(self.cache)}

    def build(self, *sources, libraries=()):
        program = self.scratch / Path(sources[0]).stem
        if not program.exists():
            self.native([stock.GCC, "-O2", "-pthread", *(PROGRAMS / name for name in sources),
                         *libraries, "-o", program])
        return program

    def native(self, command, environment=None):
        start = time.perf_counter()
        done = subprocess.run(list(map(str, command)), env=environment or self.environment,
                              cwd=self.scratch, stdin=subprocess.DEVNULL, capture_output=True,
                              text=True)
        seconds = time.perf_counter() - start
        if done.returncode != 0:
            raise RuntimeError(f"{command[0]} ended with {done.returncode}: {done.stderr[-300:]}")
        return Outcome(seconds, done.stdout)

    def start_probed_run(self, **settings):
        """Removes the last run and gives the next one's environment: funcs= is PROBE_FUNCS."""
        library = BUILD / "libprobe.so"
        if not library.exists():
            raise RuntimeError(f"{library} is missing: build it, or set LIBPROBE_BUILD")
        shutil.rmtree(self.runs, ignore_errors=True)
        variables = {f"PROBE_{name.upper()}": value for name, value in settings.items()}
        return {**self.environment, **variables, "LD_PRELOAD": str(library),
                "PROBE_OUT": str(self.runs)}

    def probed(self, command, **settings):
        return self.native(command, self.start_probed_run(**settings))

    def uftrace(self, command, pattern):
        data = self.scratch / "uftrace.data"
        try:
            return self.native(["uftrace", "record", "-d", data, "--no-libcall", "--no-event",
                                "-P", pattern, *command])
        finally:
            shutil.rmtree(data, ignore_errors=True)

    def report(self):
        return self.native([BUILD / "probe", "report", self.runs, "--format", "json"])

    def functions(self):
        """The rows of the last probed run. A run that probed nothing would win every contest."""
        rows = self.report()["functions"]
        if not rows:
            raise RuntimeError("the probed run recorded no calls")
        return rows

    def calls(self):
        return sum(row["calls"] for row in self.functions())

    def run_kib_on_disk(self):
        return sum(path.stat().st_blocks for path in self.runs.rglob("*")) / 2

    def profile_kb(self):
        return sum(path.stat().st_size for path in self.runs.rglob("*.probe")) / 1000

    def attempt(self, name, action, otherwise=MISSING):
        try:
            return action()
        except FAILURES as error:
            self.failures += 1
            print(f"  cannot measure {name}: {str(error).strip()}", file=sys.stderr, flush=True)
            return otherwise

    def rounds(self, count, variants):
        """Each variant's results, taking turns. One that fails has none and is not run again."""
        results = {name: [] for name in variants}
        failed = set()
        for _ in range(count):
            for name, action in variants.items():
                result = None if name in failed else self.attempt(name, action, None)
                if result is None:
                    failed.add(name)
                results[name].append(result)
        return {name: [] if name in failed else results[name] for name in variants}

    def best(self, count, variants):
        """The lowest figure of each variant: noise only ever adds."""
        return {name: min(figures, default=MISSING)
                for name, figures in self.rounds(count, variants).items()}
