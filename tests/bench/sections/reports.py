"""how long reports take, for 40,000 functions and for a trace of 100 million calls"""
import shutil

from runner import BUILD
from sections import call
from table import ratio, row

FORMATS = ("text", "json", "csv", "html", "folded", "pprof")
TRACED_CALLS = 100_000_000
TIME = "/usr/bin/time"


def probe(runner, *arguments):
    return runner.native([BUILD / "probe", *arguments])


def measure_formats(runner):
    runner.probed([runner.build("threads.c", "leaves.S"), 2, 20_000])
    commands = {f"--format {name}": ["report", runner.runs, "--format", name, "-o", "/dev/null"]
                for name in FORMATS}
    commands["diff"] = ["diff", runner.runs, runner.runs]
    seconds = runner.best(3, {name: lambda command=command: probe(runner, *command).seconds
                              for name, command in commands.items()})
    for name, value in seconds.items():
        row(f"{len(runner.functions()):,} functions, {name}", value, "s", 1)


def uftrace_ns(runner):
    data = runner.scratch / "uftrace.data"
    runner.native(["uftrace", "record", "-d", data, "--no-libcall", "--no-event", "-P", "^tick$",
                   *call.command(runner, calls=call.CALLS)])
    try:
        return runner.native(["uftrace", "report", "-d", data]).seconds * 1e9 / call.CALLS
    finally:
        shutil.rmtree(data)


def measure_trace(runner):
    theirs = runner.attempt("uftrace", lambda: uftrace_ns(runner))
    row("uftrace report", theirs, "ns/call")
    call.probed(runner, TRACED_CALLS, funcs="tick", trace="all")
    peak = runner.scratch / "peak"
    for name, target, command in (
        ("report", 0.2, ["report", runner.runs]),
        ("latency, which reads every call", 0.2, ["latency", "tick", runner.runs, "--use-nsec"]),
        ("perfetto", None, ["report", runner.runs, "--format", "perfetto", "-o", "/dev/null"]),
    ):
        outcome = runner.native([TIME, "-f", "%M", "-o", peak, BUILD / "probe", *command])
        ns = outcome.seconds * 1e9 / TRACED_CALLS
        row(name, ns, "ns/call")
        ratio("  / uftrace report", ns, theirs, target)
        row("  peak memory", int(peak.read_text()) / 1024, "MiB")


def measure(runner):
    measure_formats(runner)
    measure_trace(runner)
