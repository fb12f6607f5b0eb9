"""The figures that are pinned for a stored run, as tests/fixtures/record and the tests take them."""

import hashlib
import json
import re
import struct
from collections import Counter, defaultdict
from pathlib import Path

from harness import PROBE, REPO

FIXTURES = REPO / "tests" / "fixtures"
SLOWDOWNS = FIXTURES / "slowdowns.tar.xz"
# Where the programs and their libraries were while they ran. No machine has files there.
STAGE = Path("/var/opt/stored")
VIEWS = "functions tree callers callees threads processes modules spread counters transactions".split()
HEADER = struct.Struct("<8sI")


def profile_versions(run):
    """The PROFILE_VERSION in each of the run's files."""
    return [HEADER.unpack_from(path.read_bytes())[1] for path in run.glob("*.probe")]


class Reader:
    """Reads the folder `run` of a sandbox. `wrapper` is a command that runs its arguments."""

    def __init__(self, sandbox, wrapper=()):
        self.sandbox, self.wrapper = sandbox, wrapper

    def _probe(self, *arguments):
        result = self.sandbox.run(*self.wrapper, PROBE, *arguments, "run")
        assert result.status == 0, result.stderr
        return result.stdout

    def view(self, name, *flags):
        return json.loads(self._probe("report", "--format", "json", "--view", name, *flags))

    def histogram(self, *flags):
        """The numbers in each row, and in each line of the footer."""
        lines = self._probe("latency", "--use-nsec", *flags).splitlines()
        figures = (line for line in lines if re.match(r"[^#]*\||\s+[\w. ]+: +\W?\d", line))
        return [" ".join(re.findall(r"[~>]?\d[\d.]*", line)) for line in figures]

    def figures(self):
        views = {name: self.view(name) for name in VIEWS}
        report = views["functions"]
        timed = {row["name"].split("(")[0] for row in report["functions"] if row["max_ns"]}
        histograms = {name: self.histogram(name) for name in sorted(timed)}
        for row in report["transaction_totals"]:
            name, ends = row["name"], [row["points"][end]["name"] for end in (0, -1)]
            histograms[f"transaction {name}"] = self.histogram("--txn", name)
            # These are worked out from the transactions that were kept whole.
            flags = ["--txn", name, "--points", ",".join(ends), "--min-duration", "1ns"]
            views[f"ends of {name}"] = self.view("transactions", *flags)
        folded = sorted(self._probe("report", "--format", "folded").splitlines())
        return {"views": views, "histograms": histograms, "folded": folded}

    def timeline(self, read_slices):
        """The number of slices of each stack, and a digest of each of their fields and values."""
        self._probe("report", "--format", "perfetto", "-o", "timeline")
        slices = read_slices(self.sandbox.folder / "timeline")
        slices.sort(key=lambda each: (each.start, each.stack, each.pid, each.tid or 0))
        digests = defaultdict(hashlib.sha256)
        for index, each in enumerate(slices):
            fields = {**vars(each), **{f"value {name}": value for name, value in each.values.items()}}
            del fields["values"]
            for name, value in fields.items():
                digests[name].update(json.dumps([index, value]).encode())
        return {
            "slices": dict(Counter(";".join(each.stack) for each in slices)),
            "digests": {name: digest.hexdigest()[:16] for name, digest in digests.items()},
        }


def with_program(folder):
    """A wrapper under which the files of that folder are back on the stage."""
    script = f'mount -t tmpfs tmpfs {STAGE.parent} && cp -r "$0" {STAGE} && exec "$@"'
    return ["unshare", "--map-root-user", "--mount", "sh", "-c", script, folder]
