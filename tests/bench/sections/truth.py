"""the default report against perf on the unprobed program, and against functions probed alone"""
import collections
import statistics

import stock
from runner import MISSING
from table import row

ROUNDS = 3
NOTABLE_PERCENT = 5


def percentages(weights):
    total = sum(weights.values())
    return {key: 100 * weight / total for key, weight in weights.items()}


def perf_shares(runner, command):
    """Percent of the samples for each (module, function)."""
    data = runner.scratch / "perf.data"
    runner.native(["perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", "5000", "-o", data,
                   "--", *command])
    samples = collections.Counter()
    script = runner.native(["perf", "script", "-i", data, "-F", "ip,sym,dso"]).stdout
    for line in script.splitlines():
        _, function, *_, path = line.split()
        # A cold part is a symbol of its own to perf, and part of its function to us.
        samples[path.strip("()").rpartition("/")[2], function.removesuffix(".cold")] += 1
    return percentages(samples)


def probed_rows(runner, command, **settings):
    runner.probed(command, **settings)
    return runner.functions()


def self_shares(rows):
    return percentages({(each["module"], each["name"]): each["self_ns"] or 0 for each in rows})


def totals_ms(rows):
    return {each["name"]: (each["total_ns"] or 0) / 1e6 for each in rows}


def median_of(tables, key):
    return statistics.median(table.get(key, 0) for table in tables) if tables else MISSING


def print_shares(program, perf, ours):
    for key in sorted(set().union(*perf), key=lambda key: (-median_of(perf, key), key)):
        theirs = median_of(perf, key)
        if theirs <= NOTABLE_PERCENT:
            break
        module, function = key
        if module != program:
            row(f"  {function}@{module}: not probed by default; perf", theirs, "%")
            continue
        share = median_of(ours, key)
        row(f"  self of {function}: perf {theirs:.1f}%, ours {share:.1f}%", abs(share - theirs),
            "points", 5)


def compare(runner, command, callers):
    program = command[0].name
    results = runner.rounds(ROUNDS, {
        "perf": lambda: perf_shares(runner, command),
        "default": lambda: probed_rows(runner, command),
        **{name: lambda name=name: totals_ms(probed_rows(runner, command, funcs=name))
           for name in callers},
    })
    print(f"  {program}")
    print_shares(program, results["perf"], list(map(self_shares, results["default"])))
    default_totals = list(map(totals_ms, results["default"]))
    for name in callers:
        alone, together = median_of(results[name], name), median_of(default_totals, name)
        row(f"  total of {name}: {together:.0f} ms, alone {alone:.0f} ms",
            100 * abs(together - alone) / (alone or MISSING), "%", 25)


def measure(runner):
    def host(source, archive):
        return runner.attempt(
            source, lambda: runner.build(source, libraries=[f"-l:{archive}", "-lm"]), None)

    if lua := host("lua_host.c", "liblua5.4.a"):
        compare(runner, [lua, stock.SAMPLES / "words.lua", 1_000_000],
                ["luaV_execute", "luaH_get", "luaC_step"])
    if sqlite := host("sqlite_host.c", "libsqlite3.a"):
        compare(runner, [sqlite, (stock.INPUTS / "mixed.sql").read_text()],
                ["sqlite3_step", "sqlite3BtreeInsert", "sqlite3VdbeSorterWrite"])
