"""A run of every format opens whole. Reports may gain fields, and lose or change none."""

import json
import shutil

import pytest
from harness import REPO

STORED = sorted((REPO / "tests" / "fixtures").glob("format-*.tar.xz"))


def assert_contains(found, stored, place="report"):
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_contains(found[key], value, f"{place}.{key}")
    elif isinstance(stored, list):
        assert len(found) == len(stored), place
        for index, value in enumerate(stored):
            assert_contains(found[index], value, f"{place}[{index}]")
    else:
        assert found == stored, place


@pytest.fixture(params=STORED, ids=lambda archive: archive.name)
def run(request, sandbox):
    shutil.unpack_archive(request.param, sandbox.folder)
    return sandbox.folder / "run"


def test_the_current_format_is_stored(sandbox):
    sandbox.preloaded("true")
    assert f"format-{sandbox.report()['format']}.tar.xz" in [archive.name for archive in STORED]


def test_its_report_is_as_it_was(sandbox, run):
    stored = json.loads((run / "report.json").read_text())
    assert stored["transactions"] and stored["counters"]
    assert any(call["stack"] and call["args"] for row in stored["functions"] for call in row["slowest"])
    assert_contains(sandbox.report(run), stored)


def test_its_tree_and_trace_are_whole(sandbox, run):
    folded = sandbox.probe("report", run, "--format", "folded").stdout
    assert folded == (run / "report.folded").read_text() and ";" in folded
    assert sandbox.probe("latency", "run", run).stdout == (run / "latency.txt").read_text()
    assert sandbox.probe("report", run, "--format", "perfetto", "-o", "trace").status == 0
    assert (sandbox.folder / "trace").stat().st_size > 100_000
