"""A real terminal: a tmux server of the test's own, with one shell command in it."""

import contextlib
import shlex
import tempfile
import time

from harness import TIMEOUT_SECONDS


class Terminal:
    def __init__(self, sandbox, socket):
        self.sandbox = sandbox
        self.socket = socket

    def tmux(self, *arguments):
        result = self.sandbox.run("tmux", "-u", "-S", self.socket, *arguments)
        assert result.status == 0, result.stderr
        return result.stdout

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def resize(self, columns, lines):
        self.tmux("resize-window", "-x", columns, "-y", lines)

    def wait_for(self, condition, styled=False):
        """Returns the lines of the first screen that holds the text, or meets the condition."""
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while True:
            screen = self.tmux("capture-pane", "-p", *(["-e"] if styled else []))
            lines = screen.splitlines()
            if condition in screen if isinstance(condition, str) else condition(lines):
                return lines
            assert time.monotonic() < deadline, screen
            time.sleep(0.03)


@contextlib.contextmanager
def terminal(sandbox, *command, columns=80, lines=24):
    """After the command, the screen shows its exit status and whether typing is echoed."""
    script = shlex.join(map(str, command))
    script = f"trap : INT; {script}; echo status $? $(stty -a | grep -ow -e '-\\?echo'); exec cat"
    # The path of a socket must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        opened = Terminal(sandbox, folder + "/tmux")
        size = ["-x", columns, "-y", lines]
        opened.tmux("-f", "/dev/null", "new-session", "-d", *size, "sh", "-c", script)
        try:
            yield opened
        finally:
            opened.tmux("kill-server")
