"""The samples show what their README says."""
import re

import pytest

import stock
from harness import BUILD, REPO

LIFE_NS = {"eat": 100_000, "doze": 2_000_000, "code": 500_000}


def recipe(sample):
    """The command in the sample's row of the README."""
    readme = (stock.SAMPLES / "README.md").read_text()
    return re.search(rf"^\| `{re.escape(sample)}` \| `([^`]+)`", readme, re.M)[1]


@pytest.fixture
def follow(sandbox):
    """Runs a recipe as written, in a folder laid out like the repository."""
    (sandbox.folder / "build").symlink_to(BUILD)
    (sandbox.folder / "samples").symlink_to(REPO / "samples")

    def run(sample):
        result = sandbox.run("sh", "-c", f"exec env {recipe(sample)}")
        assert (result.status, result.diagnostics) == (0, []), result.stderr
        return result, sandbox.report()

    return run


def test_life_shows_its_known_durations(follow):
    result, report = follow("life.c")
    assert result.stdout == "lived 100 days\n"
    report.assert_counts(dict.fromkeys(LIFE_NS, 100))
    for name, ns in LIFE_NS.items():
        assert name in result.stderr
        assert report.row(name)["min_ns"] >= 0.98 * ns
    # Noise only lengthens a call, and a sleep by any amount.
    for name in ("eat", "code"):
        assert report.row(name)["min_ns"] <= 1.02 * LIFE_NS[name]


def test_queue_merges_its_threads_and_shows_the_heavy_jobs(follow):
    result, report = follow("queue.c")
    assert result.stdout == "finished 1000 jobs, checksum b97bedc2955f4208\n"
    report.assert_counts({"submit": 1000, "run": 1000, "finish": 1000})
    assert report.row("run")["p95_ns"] > 5 * report.row("run")["min_ns"]


def test_lua_shows_named_and_unnamed_functions(follow):
    result, report = follow("words.lua")
    assert result.stdout.startswith("200000 words, 20537 different\n")
    assert report.calls("luaL_newstate") == 1
    assert any(re.fullmatch(r"0x[0-9a-f]+@lua5\.4", row["name"]) for row in report["functions"])


def test_sqlite_shows_many_quick_steps_and_a_few_slow_ones(follow):
    result, report = follow("sqlite/load.sql")
    assert result.stdout.startswith("40000 orders, 199244358 cents\n")
    assert "sqlite3_step" in result.stderr
    row = report.row("sqlite3_step", "libsqlite3.so.0")
    assert 40_000 < row["calls"] == row["timed"] < 40_100
    assert row["max_ns"] > 100 * row["p50_ns"]
