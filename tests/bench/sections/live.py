"""how long steering and attaching stop a program, and what a paused probe costs"""
import statistics
import subprocess

from runner import BUILD, MISSING
from steering import stopped_ms
from table import ratio, row

from sections import call

ROUNDS = 15
STEERING = {
    "add one function": ("ctl", "add", "tick"),
    "pause": ("ctl", "pause"),
    "resume": ("ctl", "resume"),
    "remove it": ("ctl", "remove", "tick"),
    "add it again": ("ctl", "add", "tick"),
}
ATTACHING = {
    "attach and detach": ("attach", "--funcs", "tick", "--duration", 0.05),
}
TARGETS_MS = {"add one function": 5, "add it again": 5}


def stops(runner, environment, commands):
    """For each command: the longest gap that a running thread saw, and what the command said."""
    with subprocess.Popen([runner.build("gaps.c", "tick.c")], env=environment, cwd=runner.scratch,
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as program:
        def longest_gap_ms():
            print(file=program.stdin, flush=True)
            return int(program.stdout.readline()) / 1e6

        figures = {}
        for name, (verb, *words) in commands.items():
            longest_gap_ms()
            said = subprocess.run(list(map(str, [BUILD / "probe", verb, program.pid, *words])),
                                  env=runner.environment, cwd=runner.scratch, text=True, check=True,
                                  stdout=subprocess.PIPE, stderr=subprocess.STDOUT).stdout
            figures[name] = (longest_gap_ms(), stopped_ms(said))
        return figures


def measure_stops(runner):
    def steer():
        return stops(runner, runner.start_probed_run(funcs="none", quiet="1"), STEERING)

    outcomes = runner.rounds(ROUNDS, {
        "steering": steer, "attaching": lambda: stops(runner, runner.environment, ATTACHING)})
    for kind, commands in (("steering", STEERING), ("attaching", ATTACHING)):
        for name in commands:
            gaps, said = zip(*[each[name] for each in outcomes[kind]] or [(MISSING, MISSING)])
            row(f"{name}: a busy thread's longest gap, median", statistics.median(gaps), "ms",
                TARGETS_MS.get(name))
            row(f"{name}: the same, in the worst round", max(gaps), "ms")
            row(f"{name}: the stop as printed, median", statistics.median(said), "ms")


def measure_paused(runner):
    ns = runner.best(call.ROUNDS, {
        "native": lambda: runner.native(call.command(runner))["ns"],
        "two bare rdtsc": lambda: call.floor_ns(runner),
        "paused": lambda: runner.probed(call.command(runner), funcs="tick", start="paused")["ns"],
    })
    ratio("added by a paused probe / two rdtsc", ns["paused"] - ns["native"], ns["two bare rdtsc"],
          0.1)


def measure(runner):
    measure_stops(runner)
    measure_paused(runner)
