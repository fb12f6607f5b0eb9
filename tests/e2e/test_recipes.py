"""The commands of docs/recipes.md, as they are written there, give the right answers."""

import re
import shutil

import pytest
from harness import BUILD, REPO
from servers import free_port

PAGE = (REPO / "docs" / "recipes.md").read_text()
PAGE_PORT = "18080"


@pytest.fixture
def follow(sandbox):
    """Runs the recipe whose heading has that word. Only the port is changed, to a free one."""
    port = str(free_port())
    samples = shutil.copytree(REPO / "samples", sandbox.folder / "samples")
    config = samples / "nginx" / "nginx.conf"
    config.write_text(config.read_text().replace(PAGE_PORT, port))
    environment = {"PATH": f"{BUILD}:/usr/bin:/bin", "TMPDIR": sandbox.folder}

    def run(word, status=0):
        script = re.search(rf"^## [^\n]*{word}.*?^```sh\n(.*?)^```", PAGE, re.M | re.S)[1]
        script = script.replace(PAGE_PORT, port)
        result = sandbox.run("bash", "-euo", "pipefail", "-c", script, env=environment)
        assert (result.status, result.diagnostics) == (status, []), result.stdout + result.stderr
        return result.stdout

    return run


def number(text):
    return int(text.replace(",", ""))


def callers(output, function):
    """For each table of that function's callers, {caller: (calls, bytes)} in the order shown."""
    tables = re.findall(rf"^Callers of {function}\b.*\n.*\n((?:.+\n)+)", output, re.M)
    rows = (re.findall(r"s +([\d,]+) +([\d,]+)  (\S+)", table) for table in tables)
    return [{name: (number(calls), number(size)) for calls, size, name in table} for table in rows]


def commit_versions(sandbox, count):
    """Makes the sandbox a repository with one file, of which each commit changes a tenth."""
    history = sandbox.folder / "history"
    with history.open("w") as stream:
        for version in range(count):
            text = "".join(f"line {n} of version {(version + n) // 10}\n" for n in range(1000))
            stream.write("commit refs/heads/main\ncommitter test <test@example.com> 0 +0000\n")
            stream.write(f"data 0\nM 644 inline lines\ndata {len(text)}\n{text}\n")
    assert sandbox.run("git", "init", "--initial-branch=main").status == 0
    with history.open() as stream:
        assert sandbox.run("git", "fast-import", stdin=stream).status == 0


def test_every_recipe_has_a_test():
    assert PAGE.count("```sh") == len([name for name in globals() if name.startswith("test_")]) - 1


def test_sqlite_shows_the_statements_behind_its_tail(follow, sandbox):
    output = follow("SQL")
    step = sandbox.report().row("sqlite3_step")
    assert step["calls"] // 1000 == len(step["slowest"])
    assert step["slowest"][-1]["ns"] >= step["p999_ns"] * 0.99
    for statement in ("WITH RECURSIVE sequence", "CREATE INDEX orders_by", "SELECT item, count(*)"):
        assert f'= "{statement}' in output


def test_git_shows_its_modules_and_the_way_to_its_hottest_function(follow, sandbox):
    commit_versions(sandbox, 40)
    modules, tree = follow("git").split("TOTAL%")
    assert re.search(r"^Module git:\n.*\n.* 0x\w+@git", modules, re.M)
    assert "Module libz.so.1:" in modules
    report = sandbox.report()
    hottest = max(report["functions"], key=lambda row: row["self_ns"] or 0)
    assert hottest["name"] in tree and "~" not in tree
    assert report.calls("inflateEnd") >= 3 * 40  # a commit, a tree and a file for each version


def test_python_shows_who_allocates_by_bytes_and_by_count(follow):
    output = follow("Python")
    by_bytes, by_count = callers(output, "malloc")
    sizes = [size for _, size in by_bytes.values()]
    counts = [calls for calls, _ in by_count.values()]
    assert sizes == sorted(sizes, reverse=True) and counts == sorted(counts, reverse=True)
    # json.loads makes two integers of 28 or 32 bytes for each of 20,000 orders.
    calls, size = by_count["PyLong_FromString"]
    assert 39_000 < calls < 41_000 and 28 * calls <= size <= 32 * calls
    assert "PyList_Append" in callers(output, "realloc")[0]
    assert "PyList_New" in callers(output, "calloc")[0]


def test_nginx_shows_both_workers_and_every_request(follow, sandbox):
    functions, spread = follow("nginx").split("Calls in each process")
    report = sandbox.report()
    assert [process["finished"] for process in report["processes"]] == [True] * 3
    assert report.calls("deflateEnd") == 2000
    requests = report.row("ngx_http_process_request")
    assert requests["calls"] == requests["timed"] == 2000
    assert re.search(r" 2,000 .* (ngx_|deflate)", functions)
    assert re.search(r"^ +2 +[\d,]+ +1,000 .* ngx_http_process_request", spread, re.M)


def test_the_gate_fails_the_slower_build_and_names_the_function(follow):
    output = follow("regress", status=1)
    assert re.findall(r"^regressed .*  (\w+)  new$", output, re.M) == ["eat"]
