"""What the tests of counters share: perf's own counts, and users with fewer rights."""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import LIBPROBE, PROBE, Sandbox

NOBODY = 65534
NO_VALUE = ("<not supported>", "<not counted>")
USERS = ["as-it-is", "nobody", "denied"]


def rows(text):
    """The value of each event in perf's CSV."""
    lines = [line.split(",") for line in text.splitlines() if line and line[0] not in "#,"]
    assert all(len(fields) == 7 for fields in lines), text
    return {fields[2]: fields[0] if fields[0] in NO_VALUE else float(fields[0]) for fields in lines}


def perf_stat(sandbox, event, *command):
    """perf's own count. Skips the test where there is none."""
    if not shutil.which("perf"):
        pytest.skip("perf is not installed")
    result = sandbox.run("perf", "stat", "-x,", "-o", "perf.csv", "-e", event, "--", *command)
    value = rows((sandbox.folder / "perf.csv").read_text()).get(event) if result.status == 0 else None
    if not isinstance(value, float):
        pytest.skip(f"perf cannot count {event} here: no PMU, or no permission")
    return value


@contextlib.contextmanager
def probe_as(user, build, *programs):
    """Yields a function that runs the command as one of USERS, in a folder with these programs."""
    if user == "nobody" and os.geteuid() != 0:
        pytest.skip("only root can become nobody")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for program in (PROBE, LIBPROBE, build("counters/known.c"), *programs):
            shutil.copy(program, folder)
        options = {"user": NOBODY, "group": NOBODY} if user == "nobody" else {}
        if options:
            os.chown(folder, NOBODY, NOBODY)
        prefix = ["./known", "denied"] if user == "denied" else []
        sandbox = Sandbox(folder, folder)
        yield lambda *arguments: sandbox.run(*prefix, "./probe", *arguments, **options)
