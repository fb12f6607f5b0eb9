"""resident memory added to a program of 40,000 selected functions"""
from runner import MISSING
from table import row

THREADS = 1000
FEW = 4
SHARE = 40  # between them, the threads call every function


def added_kib(runner, threads, functions_per_thread):
    command = [runner.build("threads.c", "leaves.S"), threads, functions_per_thread]
    kib = runner.best(2, {
        "native": lambda: runner.native(command)["peak_kib"],
        "probed": lambda: runner.probed(command)["peak_kib"],
    })
    return kib["probed"] - kib["native"]


def measure(runner):
    one = added_kib(runner, 1, FEW)
    row("one thread", one / 1024, "MiB")
    row(f"each further thread that calls {FEW} functions",
        (added_kib(runner, THREADS, FEW) - one) / (THREADS - 1), "KiB", 256)
    row(f"{THREADS:,} threads that call {SHARE} functions each",
        added_kib(runner, THREADS, SHARE) / 1024, "MiB", 1024)
    # Space that is reserved and never touched is not resident, unless the folder is a tmpfs.
    row("  that run's folder", runner.run_kib_on_disk() / 1024 or MISSING, "MiB")
    row("  functions called", runner.attempt("functions", lambda: len(runner.functions())), "",
        digits=0)
