"""Nearly every function of the distribution's own binaries can be probed."""
import collections
import json
import re
from pathlib import Path

import pytest

import servers
import stock

# The binary, and the least share of its functions that must be probed.
BINARIES = {
    "libsqlite3": (stock.library("libsqlite3.so.0"), 0.995),
    "lua5.4": (stock.LUA, 0.995),
    "redis-server": (servers.REDIS, 0.995),
    "nginx": (servers.NGINX, 0.995),
    "git": (stock.GIT, 0.995),
    "libstdc++": (stock.library("libstdc++.so.6"), 0.995),
    "cc1plus": (stock.compiler_proper("cc1plus"), 0.995),
    "node": (stock.NODE, 0.995),
    "python3": (stock.PYTHON, 0.985),
    "libc": (stock.library("libc.so.6"), 0.985),
}


def unwind_entries(sandbox, binary):
    """.eh_frame_hdr has 12 bytes of header and 8 for each function or cold fragment."""
    sections = sandbox.run("readelf", "-SW", binary).stdout
    return (int(re.search(r"\.eh_frame_hdr +\w+ +\w+ \w+ (\w+)", sections)[1], 16) - 12) // 8


@pytest.mark.parametrize("name", BINARIES)
def test_nearly_every_function_can_be_probed(sandbox, name):
    binary, least = BINARIES[name]
    if not Path(binary).exists():
        pytest.skip(f"{binary} is not installed")
    result = sandbox.probe("list", binary, "--funcs", "*@*", "--format", "json")
    assert result.status == 0, result.stderr
    listing = json.loads(result.stdout)
    (module,) = listing["modules"]

    # Overlooking functions would raise the share. Each has about one cold fragment at most.
    assert module["functions"] >= unwind_entries(sandbox, binary) / 2
    reasons = collections.Counter(row["reason"] for row in listing["skipped"])
    assert all(reasons)
    assert module["probed"] + len(listing["skipped"]) == module["selected"] == module["functions"]
    assert module["probed"] / module["functions"] >= least, reasons.most_common()
