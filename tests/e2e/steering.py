"""Drives the programs of tests/programs/steering, and looks at their code from outside."""

import contextlib
import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import LIBPROBE, PROBE, TIMEOUT_SECONDS, Result


def wait_until(condition, what):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.005)


def lengthening_waits(first_ms):
    """Time-outs for steering/waits.c, for as long as its waits end before they are disturbed."""
    while first_ms < TIMEOUT_SECONDS * 1000 / 2:
        yield first_ms
        first_ms *= 2
    pytest.fail("its waits were always over too soon")


def mappings(pid):
    """(start, end, permissions, offset, path) of each."""
    for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
        span, permissions, offset, _, _, *path = line.split(maxsplit=5)
        start, end = (int(address, 16) for address in span.split("-"))
        yield start, end, permissions, int(offset, 16), "".join(path)


def patched_files(pid):
    """The names of the files whose code in the process is not what is on the disk."""
    names = set()
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for start, end, permissions, offset, path in mappings(pid):
            if "x" in permissions and os.path.isfile(path):
                with open(path, "rb") as file:
                    original = os.pread(file.fileno(), end - start, offset)
                if os.pread(memory.fileno(), len(original), start) != original:
                    names.add(os.path.basename(path))
    return names


def status_field(pid, name):
    text = Path(f"/proc/{pid}/status").read_text()
    return re.search(rf"^{name}:\s*(\S+)", text, re.MULTILINE)[1]


def mapped_bytes(pid):
    return sum(end - start for start, end, *_ in mappings(pid))


def is_recording(pid):
    return any(path.endswith(".probe") for *_, path in mappings(pid))


def stopped_ms(output):
    return float(re.search(r"stopped for (\S+) ms", output)[1])


def skip_if_yama_forbids(result):
    if "Yama" in result.stderr:
        pytest.skip(result.stderr.strip())


def finish(command, how=signal.SIGINT):
    if how:
        command.send_signal(how)
    stdout, stderr = command.communicate(timeout=TIMEOUT_SECONDS)
    assert command.returncode == 0, stderr
    return stdout, stderr


def attach_briefly(sandbox, pid, *flags, status=0, seconds=0.01):
    result = sandbox.probe("attach", pid, "--duration", seconds, *flags)
    skip_if_yama_forbids(result)
    assert result.status == status, result.stderr
    return result


def worker_of(command):
    """None until there is one."""
    children = Path(f"/proc/{command.pid}/task/{command.pid}/children").read_text()
    return int(children) if children else None


class Target:
    """A program that says "done NUMBER" when it is ready, and after each order."""

    def __init__(self, sandbox, process):
        self.sandbox = sandbox
        self.process = process
        self.pid = self._answer()

    def _answer(self):
        line = self.process.stdout.readline()
        assert line.startswith("done "), (self.process.wait(), self.process.stderr.read())
        return int(line.split()[1])

    def do(self, *orders):
        for order in orders:
            print(order, file=self.process.stdin, flush=True)
            answer = self._answer()
        return answer

    def ctl(self, *words, status=0, pid=None):
        result = self.sandbox.probe("ctl", pid or self.pid, *words)
        skip_if_yama_forbids(result)
        assert result.status == status, result.stderr
        return result

    @contextlib.contextmanager
    def attached(self, *flags, **options):
        """Yields the command, once its probes are in place."""
        with self.sandbox.start(PROBE, "attach", self.pid, *flags, **options) as command:
            said = ""
            while "Attached to" not in said:
                line = command.stderr.readline()
                if not line:
                    skip_if_yama_forbids(Result(command.wait(), "", said))
                assert line, said
                said += line
            command.said = said
            yield command

    def end(self):
        stdout, stderr = self.process.communicate(timeout=TIMEOUT_SECONDS)
        assert self.process.returncode == 0, (self.process.returncode, stderr)
        return Result(0, stdout, stderr)


@contextlib.contextmanager
def started(sandbox, *command, preload=True, **env):
    if preload:
        env["LD_PRELOAD"] = LIBPROBE
    with sandbox.start(*command, env=env, stdin=subprocess.PIPE) as process:
        yield Target(sandbox, process)


def attach_while_swapping(sandbox, build, count):
    """Attaches to a program that loads two libraries in turn, which differ only in their code."""
    steps = {"libplugin.so": "plugin_step", "libvariant.so": "variant_step"}
    libraries = [
        build.library("processes/plugin.c", name=name, flags=flags)
        for name, flags in zip(steps, ([], ["-DVARIANT"]))
    ]
    command = ["sh", "-c", 'exec "$0" 2>/dev/null', build("steering/loader.c")]
    seen = set()
    with started(sandbox, *command, preload=False) as target:
        target.do("libraries {} {}".format(*libraries), "begin-swapping")
        for _ in range(count):
            attach_briefly(sandbox, target.pid, seconds=0.02)
            rows = sandbox.report()["functions"]
            seen |= {(row["module"], row["name"]) for row in rows if row["name"] in steps.values()}
        target.do("end-swapping")
        target.end()
    assert seen <= set(steps.items())
    return seen
