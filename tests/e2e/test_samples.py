"""The samples show what their README says."""
import re
import time

import pytest

import servers
import stock
from harness import BUILD, REPO

LIFE_NS = {"eat": 100_000, "doze": 2_000_000, "code": 500_000}


def recipe(sample, word):
    """The command in the sample's first row of the README that has the word."""
    readme = (stock.SAMPLES / "README.md").read_text()
    commands = re.findall(rf"^\| `{re.escape(sample)}` \| `([^`]+)`", readme, re.M)
    return next(command for command in commands if word in command)


@pytest.fixture
def follow(sandbox):
    """Runs a recipe as written, in a folder laid out like the repository."""
    (sandbox.folder / "build").symlink_to(BUILD)
    (sandbox.folder / "samples").symlink_to(REPO / "samples")

    def run(sample, word=""):
        result = sandbox.run("sh", "-c", f"exec env {recipe(sample, word)}")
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
    assert result.stdout == "finished 1000 jobs, checksum 02e91993c365f160\n"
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


def segments_of(row):
    (route,) = row["routes"]
    return route["segments"]


def test_life_as_a_transaction_has_its_known_segments(follow):
    start = time.monotonic_ns()
    result, report = follow("life.c", "--txn")
    elapsed_ns = time.monotonic_ns() - start
    (row,) = report["transactions"]
    assert (row["count"], row["incomplete"]) == (100, 0) and "doze > code" in result.stderr
    # Noise only lengthens a segment, so the shortest is the true one; but every sleep may end late.
    eat, doze, code = (segment["min_ns"] for segment in segments_of(row))
    assert [eat, code] == pytest.approx([LIFE_NS["eat"], LIFE_NS["code"]], rel=0.02)
    assert 0.98 * LIFE_NS["doze"] <= doze <= elapsed_ns / 100 - eat - code


def test_queue_as_a_transaction_has_its_known_segments(follow):
    _, report = follow("queue.c", "--txn")
    rows = {row["category"]: row for row in report["transactions"]}
    assert {name: (row["count"], row["incomplete"]) for name, row in rows.items()} == {
        "40": (900, 0), "400": (100, 0)}
    for microseconds, row in rows.items():
        assert segments_of(row)[1]["min_ns"] == pytest.approx(1000 * int(microseconds), rel=0.02)


@pytest.fixture
def follow_redis(follow, sandbox):
    if " v=7.0." not in sandbox.run(servers.REDIS, "--version").stdout:
        pytest.skip("the recipes are for Redis 7.0")
    sandbox.environment["PORT"] = str(servers.free_port())
    return follow


def test_redis_requests_are_timed_from_read_to_reply(follow_redis):
    result, report = follow_redis("redis/requests")
    rows = {row["category"]: row for row in report["transactions"]}
    for command in ("SET", "GET", "LPUSH"):
        assert f"request [{command}]" in result.stdout and rows[command]["count"] == 5000
        points = rows[command]["routes"][0]["points"]
        assert (points[0], points[-1]) == ("readQueryFromClient", "writeToClient%return")


def test_redis_slowest_command_is_found_with_its_cause(follow_redis):
    result, report = follow_redis("redis/slowest")
    # On a crowded machine another command may lose its CPU for longer.
    call = max(report.row("processCommand")["slowest"], key=lambda each: each["ns"] - each["off_cpu_ns"])
    assert call["args"] == ["keys", "*no*such*key*"] and '"*no*such*key*"' in result.stdout
    inside = {inner["name"]: inner for inner in call["inside"]}
    assert inside["keysCommand"]["ns"] > 0.9 * (call["ns"] - call["off_cpu_ns"])
    assert inside["stringmatchlen"]["calls"] > 150_000
