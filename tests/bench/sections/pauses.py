"""what the caller of a named function waits for, folds and page faults included"""
import statistics

from runner import MISSING
from table import row

ROUNDS = 7
TARGETS_US = {"p50": None, "p99": None, "p99.9": None, "p99.99": 5, "max": None}


def median_us(outcomes, percentile):
    if not outcomes:
        return MISSING
    return statistics.median(outcome[percentile] for outcome in outcomes) / 1e3


def measure(runner):
    command = [runner.build("pauses.c", "tick.c")]

    def probed():
        outcome = runner.probed(command, funcs="tick")
        runner.functions()
        return outcome

    outcomes = runner.rounds(ROUNDS, {"native": lambda: runner.native(command), "probed": probed})
    for percentile, target in TARGETS_US.items():
        native = median_us(outcomes["native"], percentile)
        added = median_us(outcomes["probed"], percentile) - native
        row(f"added at {percentile} (native {native:.3f} us)", added, "us", target, digits=3)
