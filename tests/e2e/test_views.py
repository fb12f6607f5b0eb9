"""The views of `probe report`, on a program whose call tree, threads and processes are known."""
import csv
import io
import json
import re
import shutil

import pytest

from harness import LIBPROBE

FUNCS = "main,order,parse,query,lookup,audit,ping,pong,worker,library_spin"
LOOKUP_NS = 200_000


@pytest.fixture
def shop(build, sandbox):
    """Runs it, and gives the id and the time in lookup of its main thread, thread and child."""
    library = build("durations/library.c", flags=["-shared", "-fPIC"], name="libspin.so")
    result = sandbox.preloaded(build("reports/shop.c", flags=[library]), env={"PROBE_FUNCS": FUNCS})
    assert (result.status, result.diagnostics) == (0, [])
    return {name: (int(id), int(ns)) for name, id, ns in map(str.split, result.stdout.splitlines())}


def output(sandbox, *flags):
    result = sandbox.probe("report", *flags)
    assert (result.status, result.stderr) == (0, "")
    return result.stdout


def rows(sandbox, *flags):
    document = json.loads(output(sandbox, *flags, "--format", "json"))
    found = document["rows" if "view" in document else "functions"]
    cells = list(csv.DictReader(io.StringIO(output(sandbox, *flags, "--format", "csv"))))
    assert len(cells) == len(found)
    for row, line in zip(found, cells):
        assert all(line[key] == str(row[key]) for key in ("name", "caller", "calls") if row.get(key))
    return found


def paths(tree):
    names = {}
    for row in tree:
        names[row["id"]] = (*names.get(row["parent"], ()), row["name"])
    return {">".join(names[row["id"]]): row for row in tree}


def test_tree_has_each_context_with_its_calls_and_times(sandbox, shop):
    tree = paths(rows(sandbox, "--view", "tree", "--tid", shop["main"][0]))
    expected = {"main>order": 20, "main>order>query>lookup": 60, "main>audit>lookup": 5,
                "main>order>parse>library_spin": 20, "main>ping>pong>ping>pong": 1}
    assert {path: tree[path]["calls"] for path in expected} == expected
    assert tree["main>order"]["total_ns"] >= 60 * LOOKUP_NS + 20 * 50_000
    inside = sum(row["total_ns"] for path, row in tree.items() if path.count(">") == 1)
    assert tree["main"]["total_ns"] == pytest.approx(tree["main"]["self_ns"] + inside, abs=1)
    assert re.search(r"\b60 {8}lookup", output(sandbox, "--view", "tree"))


def test_tree_is_cut_by_filter_depth_and_top(sandbox, shop):
    flags = ["--view", "tree", "--tid", shop["main"][0]]
    assert set(paths(rows(sandbox, *flags, "--filter", "audit"))) == {
        "main", "main>audit", "main>audit>lookup"}
    assert set(paths(rows(sandbox, *flags, "--depth", 2))) == {
        "main", "main>order", "main>audit", "main>ping"}
    assert list(paths(rows(sandbox, *flags, "--top", 1))) == ["main"]


def test_callers_and_callees_share_out_the_calls_and_the_time(sandbox, shop):
    callers = rows(sandbox, "--callers", "lookup")
    assert {row["caller"]: row["calls"] for row in callers} == {"query": 81, "audit": 9}
    assert sum(row["total_ns"] for row in callers) == pytest.approx(
        sandbox.report().row("lookup")["total_ns"], rel=0.001)
    callees = rows(sandbox, "--callees", "order")
    assert {row["callee"]: row["calls"] for row in callees} == {"query": 20, "parse": 20}
    assert re.search(r"\b81  query", output(sandbox, "--callers", "lookup"))


def test_recursive_edge_counts_its_time_once(sandbox, shop):
    (edge,) = rows(sandbox, "--callers", "pong")
    assert (edge["caller"], edge["calls"]) == ("ping", 3)
    assert edge["total_ns"] == pytest.approx(sandbox.report().row("pong")["total_ns"], rel=0.001)


def test_threads_processes_and_modules_have_their_own_calls(sandbox, shop):
    (pid, _), (tid, _), (child, _) = shop["main"], shop["thread"], shop["child"]
    threads = {row["tid"]: row for row in rows(sandbox, "--view", "threads", "--filter", "lookup")}
    assert {id: row["calls"] for id, row in threads.items()} == {pid: 65, tid: 21, child: 4}
    for id, ns in shop.values():
        assert threads[id]["total_ns"] >= 0.99 * ns
        assert threads[id]["min_ns"] >= 0.99 * LOOKUP_NS
    processes = rows(sandbox, "--view", "processes", "--filter", "lookup")
    assert {row["pid"]: row["calls"] for row in processes} == {pid: 86, child: 4}
    assert rows(sandbox, "--pid", child, "--filter", "lookup")[0]["calls"] == 4
    assert re.search(r"\b20 +1  libspin.so", output(sandbox, "--view", "modules"))
    assert f"Thread {tid} " in output(sandbox, "--view", "threads")


def test_sort_filter_and_top(sandbox, shop):
    def names(*flags):
        return [row["name"] for row in rows(sandbox, *flags)]

    assert names("--sort", "calls", "--top", 2) == ["lookup", "query"]
    assert names("--sort", "name", "--filter", "p*,!parse") == ["ping", "pong"]
    assert names("--filter", "*@libspin") == ["library_spin"]
    assert "library_spin" not in names("--filter", "*@exe")


@pytest.mark.parametrize("flags, said", [
    (["--view", "trees"], "functions, tree, callers"), (["--sort", "p98"], "self, total, calls"),
    (["--veiw", "tree"], "--filter"), (["--filter", "lokup"], "nearest is 'lookup'"),
    (["--top", "-1"], "whole number"), (["--pid", "1"], "no process 1"),
    (["--top", "3", "--format", "folded"], "text, json and csv")])
def test_wrong_flag_gets_what_would_be_right(sandbox, shop, flags, said):
    result = sandbox.probe("report", *flags)
    assert (result.status, result.stdout) == (2, "")
    assert said in result.stderr


def test_runs_with_different_clocks_merge_and_show_their_spread(build, sandbox):
    program = build("reports/tunable.c")
    for name, clock, percent in (("few", "auto", 50), ("many", "kernel", 150)):
        sandbox.preloaded(program, f"calls={percent}",
                          env={"PROBE_RUN": name, "PROBE_CLOCK": clock, "PROBE_FUNCS": "repeated"})
    few, many = (sandbox.report(sandbox.out / name) for name in ("few", "many"))
    row = sandbox.report(sandbox.out / "few", sandbox.out / "many").row("repeated")
    calls = row["spread"]["calls"]
    assert [calls[key] for key in ("min", "mean", "max", "imbalance_percent")] == [100, 200, 300, 50]
    assert calls["max_pid"] == many["processes"][0]["pid"]
    totals = sorted(report.row("repeated")["total_ns"] for report in (few, many))
    assert [row["spread"]["total_ns"][key] for key in ("min", "max")] == pytest.approx(totals)
    assert row["min_ns"] == pytest.approx(20_000, rel=0.05)


@pytest.mark.skipif(not shutil.which("mpirun"), reason="needs Open MPI")
def test_mpi_job_prints_one_whole_table_and_names_its_ranks(build, sandbox):
    program = build("reports/ranks.c", flags=["-l:libmpi.so.40"])
    settings = [f"LD_PRELOAD={LIBPROBE}", "PROBE_RUN=job", "PROBE_FUNCS=solve", "PROBE_REPORT=json"]
    last_on_another_clock = '[ $OMPI_COMM_WORLD_RANK != 3 ] || export PROBE_CLOCK=kernel; exec "$@"'
    # The launcher of Open MPI 5 has no such mode, and does not start on loopback alone.
    is_version_4 = ") 4." in sandbox.run("mpirun", "--version").stdout
    alone = "--mca plm isolated --mca oob_tcp_if_include lo".split() if is_version_4 else []
    result = sandbox.run(
        "mpirun", "--allow-run-as-root", "--oversubscribe", *alone,
        "--mca", "pml", "ob1", "--mca", "btl", "self,vader",
        "-n", 4, "sh", "-c", last_on_another_clock, "sh", "env", *settings, program)
    assert result.status == 0, result.stderr
    ranks = {int(line.split()[0]): list(map(int, line.split()[1:]))
             for line in result.stdout.splitlines()}
    assert len(re.findall(r"\bFUNCTION\b", result.stderr)) == 1
    report = sandbox.report()
    assert json.loads((sandbox.out / "job" / "report.json").read_text()) == report
    assert {row["rank"]: row["pid"] for row in report["processes"]} == {
        rank: pid for rank, (pid, _, _) in ranks.items()}
    calls = report.row("solve")["spread"]["calls"]
    assert [calls[key] for key in ("min", "max", "min_rank", "max_rank")] == [10, 40, 0, 3]
    for row in rows(sandbox, "--view", "processes"):
        _, inside, outside = ranks[row["rank"]]
        assert 0.99 * inside <= row["total_ns"] <= 1.01 * outside
    assert re.search(r"60\.0 +rank 0 +rank 3  solve",
                     output(sandbox, "--view", "spread", "--sort", "calls"))
