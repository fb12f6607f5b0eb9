"""real programs with every function probed, default settings, start and report included"""
import servers
import stock
from runner import MISSING
from sections.call import floor_ns
from table import ratio, row

ROUNDS = 3
REDIS_TESTS = "set,get,incr,lpush,lpop,hset"
REDIS_REQUESTS = 160_000
# Pipelined, or the kernel's network code would hide the server's own time.
REDIS_PIPELINE = 16


def redis_seconds(runner, environment):
    with servers.redis(runner.scratch, environment) as port:
        rates = servers.redis_benchmark(port, REDIS_TESTS, REDIS_REQUESTS, REDIS_PIPELINE)
    return sum(REDIS_REQUESTS / rate for rate in rates.values())


def compare(runner, name, seconds_under, floor):
    """`seconds_under(environment)` runs the workload. The first round fills the plan cache."""
    seconds = runner.best(ROUNDS, {
        name: lambda: seconds_under(runner.environment),
        "probed": lambda: seconds_under(runner.start_probed_run()),
    })
    native, probed = seconds[name], seconds["probed"]
    calls = MISSING if probed is MISSING else runner.attempt("calls", runner.calls)
    added_ns = (probed - native) * 1e9 / calls
    row(f"{name}: native", native, "s", digits=3)
    row("  probed", probed, "s", digits=3)
    row("  calls", calls, "", digits=0)
    row("  added per call", added_ns, "ns")
    ratio("  probed / native", probed, native, 1.5)
    ratio("  added time / (calls x two rdtsc)", added_ns, floor, 0.5)
    row("  profile", MISSING if probed is MISSING else runner.profile_kb(), "KB", 200, digits=0)


def measure(runner):
    floor = runner.best(ROUNDS, {"floor": lambda: floor_ns(runner)})["floor"]
    row("two bare rdtsc", floor, "ns")
    commands = {
        "lua5.4": stock.lua(1_500_000),
        "sqlite3": stock.sqlite(stock.INPUTS / "mixed.sql"),
        "python3": stock.python(200),
        "cc1plus": stock.compile_to_assembly("cc1plus", stock.INPUTS / "templates.cpp"),
    }
    for name, command in commands.items():
        compare(runner, name, lambda env, command=command: runner.native(command, env).seconds,
                floor)
    compare(runner, "redis-server, time to serve the requests",
            lambda env: redis_seconds(runner, env), floor)
