"""Programs that nobody built for us behave the same when probed, and their counts are exact."""
import concurrent.futures
import http.client
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import callgrind
import servers
import stock
from harness import LIBPROBE

EVERYTHING = {"PROBE_FUNCS": "*@*"}
SELECTIONS = pytest.mark.parametrize("env", [{}, EVERYTHING], ids=["default", "every-module"])

# A command, the module that does its work, and those of its functions whose counts depend on the
# input alone. None of them loops back to its first byte, which callgrind would count as a call.
PROGRAMS = {
    "sqlite3": (stock.sqlite(stock.SAMPLES / "sqlite" / "load.sql"), "libsqlite3",
                r"sqlite3(_|Btree|Pager|Vdbe)\w+"),
    "lua5.4": (stock.lua(20_000), "lua5.4", r"luaL?_\w+"),
    "python3": (stock.python(2), "python3",
                r"PyNumber_(Remainder|Long)|PyObject_(Format|Str)|PyLong_FromString|"
                r"PyTraceBack_Here|_PyUnicode_JoinArray|_PyEval_EvalFrameDefault"),
    "cc1": (stock.compile_to_assembly("cc1", stock.SAMPLES / "queue.c"), "cc1",
            r"_cpp_(lex_direct|lex_token|clean_line)|"
            r"(c_parser_consume_token|c_lex_with_flags|make_node|rtx_cost|lookup_name)\(.*\)"),
}


def installed(program):
    path = shutil.which(program)
    if not path:
        pytest.skip(f"{program} is not installed")
    return path


def calls_in(report, module):
    return sum(row["calls"] for row in report["functions"] if row["module"].startswith(module))


@SELECTIONS
@pytest.mark.parametrize("name", PROGRAMS)
def test_output_is_identical(sandbox, name, env):
    command, module, _ = PROGRAMS[name]
    assert sandbox.compare(*command, env=env).diagnostics == []
    report = sandbox.report()
    assert calls_in(report, module) > 100_000
    assert (calls_in(report, "libc.so") > 0) == (env == EVERYTHING)
    assert report["lost_events"] == 0


@pytest.mark.parametrize("name", PROGRAMS)
def test_counts_agree_with_callgrind(sandbox, name):
    installed("valgrind")
    command, module, deterministic = PROGRAMS[name]
    expected = {function: calls
                for function, calls in callgrind.count_calls(sandbox, command, module).items()
                if re.fullmatch(deterministic, function)}
    assert len(expected) >= 5

    for timing in ("auto", "all", "count"):
        assert sandbox.preloaded(*command, env={"PROBE_TIMING": timing}).status == 0
        report = sandbox.report()
        skipped = {row["name"] for row in report["skipped"]} & set(expected)
        assert len(skipped) <= 1 + len(expected) // 100
        report.assert_counts({key: expected[key] for key in expected.keys() - skipped})


def test_git_builds_the_same_history(sandbox):
    script = """
        rm -rf repository && git init -q -b main repository && cd repository
        cp -r "$0"/. . && git add . && git commit -q -m first
        sed -i 's/a/A/' life.c && git commit -q -a -m second
        git gc -q && git fsck && git log -p && git blame life.c && git grep -n job
    """
    identity = {f"GIT_{role}_{field}": value for role in ("AUTHOR", "COMMITTER")
                for field, value in (("NAME", "Tester"), ("EMAIL", "tester@example.com"),
                                     ("DATE", "2020-01-01T00:00:00Z"))}
    sandbox.compare("sh", "-ec", script, stock.SAMPLES, env={**EVERYTHING, **identity})
    assert calls_in(sandbox.report(), "git") > 10_000


def test_gxx_writes_an_identical_object(sandbox):
    command = ["g++", "-O2", "-g", "-c", stock.INPUTS / "templates.cpp", "-o"]
    assert sandbox.run(*command, "native.o").status == 0
    assert sandbox.preloaded(*command, "probed.o", env=EVERYTHING).status == 0
    assert (sandbox.folder / "probed.o").read_bytes() == (sandbox.folder / "native.o").read_bytes()
    assert calls_in(sandbox.report(), "cc1plus") > 1_000_000


def server_environment(sandbox, env):
    return {**sandbox.environment, **env, "LD_PRELOAD": str(LIBPROBE)}


@SELECTIONS
def test_redis_serves_its_benchmark_and_every_command_is_counted(sandbox, env):
    installed(servers.REDIS)
    commands, requests = ("set", "get", "incr", "lpush", "lpop"), 20_000
    with servers.redis(sandbox.folder, server_environment(sandbox, env)) as port:
        servers.redis_benchmark(port, ",".join(commands), requests)
        assert servers.redis_cli(port, "get", "counter:__rand_int__") == str(requests)
        assert servers.redis_cli(port, "eval", "return 6 * 7", "0") == "42"
        statistics = servers.redis_cli(port, "info", "commandstats")
    served = dict(re.findall(r"cmdstat_(\w+):calls=(\d+)", statistics))
    sandbox.report().assert_counts({f"{name}Command": int(served[name]) for name in commands})


@SELECTIONS
def test_nginx_workers_answer_under_load_and_join_one_run(sandbox, env):
    installed(servers.NGINX)
    connections, requests_each = 64, 50

    def client(number):
        connection = http.client.HTTPConnection(servers.LOOPBACK, port, timeout=30)
        for request in range(requests_each):
            path = f"/{number}/{request}"
            connection.request("GET", path)
            assert connection.getresponse().read().decode() == f"you asked for {path}"
        connection.close()

    with servers.nginx(sandbox.folder, server_environment(sandbox, env)) as port:
        with concurrent.futures.ThreadPoolExecutor(8) as pool:
            list(pool.map(client, range(connections)))
    assert "exited on signal" not in (sandbox.folder / "nginx.log").read_text()
    report = sandbox.report()
    report.assert_counts({"ngx_http_process_request": connections * requests_each})
    assert [process["finished"] for process in report["processes"]] == [True] * 3


@SELECTIONS
def test_node_runs_its_jit(sandbox, env):
    sandbox.compare(installed(stock.NODE), stock.INPUTS / "work.js", env=env)
    assert calls_in(sandbox.report(), ("node", "libnode")) > 100_000


@SELECTIONS
def test_java_runs_its_jit(sandbox, env):
    sandbox.compare(installed("java"), "-XX:-UsePerfData", stock.INPUTS / "Work.java", env=env)
    assert calls_in(sandbox.report(), "libjvm") > 100_000


def test_rustc_writes_an_identical_program_whose_panics_are_counted(sandbox):
    # rustup's launcher needs the user's home, which the sandbox hides.
    sysroot = subprocess.run([installed("rustc"), "--print", "sysroot"], capture_output=True,
                             text=True).stdout.strip()
    command = [installed(Path(sysroot or "/usr") / "bin" / "rustc"), "-O", stock.INPUTS / "work.rs"]
    program = sandbox.folder / "work"
    assert sandbox.run(*command).status == 0
    native = program.read_bytes()
    program.unlink()
    assert sandbox.preloaded(*command, env=EVERYTHING, timeout=180).status == 0
    assert program.read_bytes() == native
    assert calls_in(sandbox.report(), "librustc_driver") > 100_000

    sandbox.compare(program, env=EVERYTHING)
    sandbox.report().assert_counts({"work::ledger::check": 100})


def test_go_program_runs_with_its_go_code_skipped(sandbox):
    built = sandbox.run(installed("go"), "build", "-o", "work", stock.INPUTS / "work.go")
    assert built.status == 0, built.stderr
    sandbox.compare("./work", env=EVERYTHING)
    report = sandbox.report()
    assert report.rows("main.depth") == []
    assert any(re.search(r"\bGo\b", row["reason"]) for row in report["skipped"])
