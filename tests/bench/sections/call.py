"""what one call of a 1 ns function costs"""
from table import ratio, row

CALLS = 20_000_000
UFTRACE_CALLS = 2_000_000  # it writes 32 bytes a call to disk
ROUNDS = 7


def command(runner, mode="plain", calls=CALLS, threads=1):
    return [runner.build("calls.c", "tick.c"), mode, calls, threads]


def floor_ns(runner, threads=1):
    """A call between two bare rdtsc: the least that timing it can cost."""
    return runner.native(command(runner, "rdtsc", threads=threads))["ns"]


def probed(runner, calls=CALLS, threads=1, **settings):
    outcome = runner.probed(command(runner, calls=calls, threads=threads), **settings)
    if runner.calls() != calls * threads:
        raise RuntimeError(f"{calls * threads} calls were made and {runner.calls()} counted")
    return outcome


def measure_time(runner):
    ns = runner.best(ROUNDS, {
        "native": lambda: runner.native(command(runner))["ns"],
        "two bare rdtsc": lambda: floor_ns(runner),
        "timed": lambda: probed(runner, funcs="tick")["ns"],
        "uftrace": lambda: runner.uftrace(command(runner, calls=UFTRACE_CALLS), "^tick$")["ns"],
        "paced": lambda: probed(runner, funcs="tic*")["ns"],
        "counted": lambda: probed(runner, funcs="tick", timing="count")["ns"],
        "two bare rdtsc, two threads": lambda: floor_ns(runner, threads=2),
        "timed, two threads": lambda: probed(runner, threads=2, funcs="tick")["ns"],
    })
    for name, value in ns.items():
        row(name, value, "ns")

    floor = ns["two bare rdtsc"]
    ratio("timed (named, folding included) / two rdtsc", ns["timed"], floor, 1.25)
    ratio("timed / uftrace record -P", ns["timed"], ns["uftrace"], 0.25)
    ratio("added by a paced call (glob) / two rdtsc", ns["paced"] - ns["native"], floor, 0.15)
    ratio("added by a counted call / two rdtsc", ns["counted"] - ns["native"], floor, 0.15)
    ratio("timed, two threads / one", ns["timed, two threads"], ns["timed"], 1.1)
    # Two hardware threads of one core slow each other down whatever they run.
    ratio("two rdtsc, two threads / one", ns["two bare rdtsc, two threads"], floor)


def measure_growth(runner):
    kib = runner.best(2, {
        "10 million": lambda: probed(runner, 10_000_000, funcs="tick")["peak_kib"],
        "100 million": lambda: probed(runner, 100_000_000, funcs="tick")["peak_kib"],
    })
    for name, value in kib.items():
        row(f"peak memory, {name} timed calls", value, "KiB", digits=0)
    ratio("peak memory, 100 million / 10 million", kib["100 million"], kib["10 million"], 1.05)


def measure(runner):
    measure_time(runner)
    measure_growth(runner)
