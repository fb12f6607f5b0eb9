"""what traces, kept values and counters add to a timed call"""
from sections import call
from table import ratio, row

READ_CALLS = 200_000  # a counter that needs a system call takes a microsecond
COUNTERS = ("page-faults", "task-clock", "context-switches", "ref-cycles", "instructions")


def timed(runner, calls=call.CALLS, **settings):
    return lambda: call.probed(runner, calls, funcs="tick", **settings)["ns"]


def measure_traces(runner):
    ns = runner.best(call.ROUNDS, {
        "two bare rdtsc": lambda: call.floor_ns(runner),
        "PROBE_TRACE=last:1M": timed(runner, trace="last:1M"),
        "PROBE_ARGS, one number": timed(runner, args="tick(arg1)"),
        "PROBE_TRACE=all": timed(runner, trace="all"),
    })
    floor = ns.pop("two bare rdtsc")
    row("two bare rdtsc", floor, "ns")
    for name, value in ns.items():
        row(name, value, "ns")
        ratio("  / two rdtsc", value, floor, 1.5 if "TRACE" in name else 1.25)
    row("  on disk", runner.run_kib_on_disk() * 1024 / call.CALLS, "B/call", 8)


def measure_system_calls(runner):
    ns = runner.best(3, {"PROBE_ARGS, one string": timed(runner, READ_CALLS, args="tick(rsp:str)"),
                         "PROBE_CLOCK=kernel": timed(runner, READ_CALLS, clock="kernel")})
    for name, value in ns.items():
        row(name, value, "ns", digits=0)


def measure_counters(runner):
    for name in COUNTERS:
        ns = runner.best(3, {name: timed(runner, READ_CALLS, counters=name)})[name]
        (counter,) = runner.report()["counters"]
        row(f"PROBE_COUNTERS={name} ({counter['source'] or 'not supported here'})",
            ns if counter["value"] is not None else float("nan"), "ns", digits=0)


def measure(runner):
    measure_traces(runner)
    measure_system_calls(runner)
    measure_counters(runner)
