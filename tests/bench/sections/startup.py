"""time added to start and exit, the report included"""
import shutil

import stock
from sections import call
from table import ratio, row


def added_ms(runner, rounds, command, pattern, **settings):
    """What uftrace adds, and libprobe with an empty plan cache and with a full one."""
    def first_start():
        shutil.rmtree(runner.cache, ignore_errors=True)
        return later_start()

    def later_start():
        seconds = runner.probed(command, **settings).seconds
        runner.functions()
        return seconds

    seconds = runner.best(rounds, {
        "native": lambda: runner.native(command).seconds,
        "uftrace": lambda: runner.uftrace(command, pattern).seconds,
        "first": first_start,
        "later": later_start,
    })
    return {name: (value - seconds["native"]) * 1e3 for name, value in seconds.items()}


def measure_small(runner, label, command, pattern, **settings):
    ms = added_ms(runner, 15, command, pattern, **settings)
    row(f"{label}: uftrace adds", ms["uftrace"], "ms")
    for start in ("first", "later"):
        row(f"  {start} start adds", ms[start], "ms", 5)
        ratio(f"  {start} start / uftrace", ms[start], ms["uftrace"], 0.333)


def measure_large(runner):
    ms = added_ms(runner, 3, stock.compile_to_assembly("cc1plus", "/dev/null"), ".")
    row("all of cc1plus: uftrace adds", ms["uftrace"], "ms")
    for start, target in (("first", 1), ("later", 0.2)):
        row(f"  {start} start adds", ms[start], "ms")
        ratio(f"  {start} start / uftrace", ms[start], ms["uftrace"], target)


def measure(runner):
    measure_small(runner, "all of a small program", call.command(runner, calls=1), ".")
    measure_small(runner, "one function of sqlite3", [stock.SQLITE, ":memory:", "SELECT 1"],
                  "^sqlite3_step$@libsqlite3", funcs="sqlite3_step")
    measure_large(runner)
