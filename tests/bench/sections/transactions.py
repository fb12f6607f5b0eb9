"""what a point costs, and ten million transactions between two threads"""
from sections import call
from table import ratio, row

JOBS = 10_000_000
KEYED = "job=submit[key=arg1]>finish[key=arg1]"
# The definition, how many points it has, and the threads that pass them.
CASES = {
    "two points": ("job=submit>finish", 2, 1),
    "four points": ("job=submit>submit%return>finish>finish%return", 4, 1),
    "two points with a key": (KEYED, 2, 1),
    "two points with a key, on two threads": (KEYED, 2, 2),
}


def command(runner, threads, jobs=JOBS):
    return [runner.build("relay.c"), jobs, threads]


def joined(runner, definition, threads, jobs=JOBS):
    outcome = runner.probed(command(runner, threads, jobs), txn=definition)
    (found,) = runner.report()["transactions"]
    if (found["count"], found["incomplete"]) != (jobs, 0):
        raise RuntimeError(f"{jobs} transactions were made and {found['count']} counted")
    return outcome


def measure_points(runner):
    ns = runner.best(call.ROUNDS, {
        "floor": lambda: call.floor_ns(runner),
        **{threads: lambda threads=threads: runner.native(command(runner, threads))["ns"]
           for threads in (1, 2)},
        **{name: lambda case=case: joined(runner, case[0], case[2])["ns"]
           for name, case in CASES.items()},
    })
    rdtsc = ns["floor"] / 2
    row("one rdtsc", rdtsc, "ns")
    for name, (_, points, threads) in CASES.items():
        added = (ns[name] - ns[threads]) / points
        row(f"{name}: each adds, joining included", added, "ns")
        ratio("  / one rdtsc", added, rdtsc, 1.5)


def measure_memory(runner):
    kib = runner.best(2, {jobs: lambda jobs=jobs: joined(runner, KEYED, 2, jobs)["peak_kib"]
                          for jobs in (JOBS // 10, JOBS)})
    for jobs, value in kib.items():
        row(f"peak memory, {jobs:,} keyed transactions, all counted", value, "KiB", digits=0)
    ratio("peak memory, 10 million / 1 million", kib[JOBS], kib[JOBS // 10], 1.1)


def measure(runner):
    measure_points(runner)
    measure_memory(runner)
