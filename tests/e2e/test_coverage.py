"""Nearly every function of the distribution's own binaries can be probed."""
import collections
import json
import re
from pathlib import Path

import pytest

import servers
import stock

# What the README and docs/performance.md claim of each binary.
LEAST_SHARE_PROBED = 0.999
# Debian 13's cc1plus has 423 functions of one to three bytes with no padding between them.
LEAST_SHARE_PROBED_IN = {"bin/python3.13": 0.997, "14/cc1plus": 0.991}
LEAST_SHARE_OF_CODE = 0.99
START_UP_CODE_BYTES = 512

BINARIES = {
    "libsqlite3": stock.library("libsqlite3.so.0"),
    "lua5.4": stock.LUA,
    "redis-server": servers.REDIS,
    "nginx": servers.NGINX,
    "git": stock.GIT,
    "libstdc++": stock.library("libstdc++.so.6"),
    "cc1plus": stock.compiler_proper("cc1plus"),
    "node": stock.NODE,
    "python3": stock.PYTHON,
    "libc": stock.library("libc.so.6"),
}


def unwind_entries(sandbox, binary):
    """.eh_frame_hdr has 12 bytes of header and 8 for each function or cold fragment."""
    sections = sandbox.run("readelf", "-SW", binary).stdout
    return (int(re.search(r"\.eh_frame_hdr +\w+ +\w+ \w+ (\w+)", sections)[1], 16) - 12) // 8


@pytest.mark.parametrize("name", BINARIES)
def test_nearly_every_function_can_be_probed(sandbox, name):
    binary = BINARIES[name]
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
    release = "/".join(Path(binary).resolve().parts[-2:])
    least = LEAST_SHARE_PROBED_IN.get(release, LEAST_SHARE_PROBED)
    assert module["probed"] / module["functions"] >= least, reasons.most_common()
    known, code = module["known_code_bytes"], module["code_bytes"]
    assert LEAST_SHARE_OF_CODE * (code - START_UP_CODE_BYTES) <= known <= code


def test_code_in_no_known_function_is_reported(build, sandbox):
    """Of the 400,000 bytes that it adds, a stripped file tells of a quarter."""
    sources = ["foreign_code/imports.c", "foreign_code/unknown_code.S"]
    for flags, percent in ([], 100), (["-s"], 25):
        program = build(*sources, flags=flags)
        listed = re.search(r"hold ([\d.]+)% of", sandbox.probe("list", program).stdout)[1]
        assert float(listed) == pytest.approx(percent, abs=0.5)
        summary = sandbox.compare(program).stderr
        (module,) = (row for row in sandbox.report()["modules"] if row["name"] == program.name)
        assert module["code_bytes"] == pytest.approx(400_000, rel=0.01)
        assert f"{100 * module['known_code_bytes'] / module['code_bytes']:.1f}" == listed
        for text in summary, sandbox.probe("report").stdout:
            assert (f"only {listed}% of the code of {program.name}" in text) == (percent < 100)
