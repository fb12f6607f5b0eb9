"""probe sample, against a program whose shares are known."""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import PROBE, PROGRAMS, Sandbox, Toolchain

SOURCE = "sampling/shares.c"
NOBODY = 65534
PARANOIA = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
CONFIGURATION = """\ufeff<?xml version="1.0" encoding="UTF-8" ?>\r
<ps_hwpc_profile class="{kind}">\r
<!-- as saved on Windows -->\r
{events}\r
</ps_hwpc_profile>\r
"""

pytestmark = pytest.mark.skipif(
    PARANOIA > 2 and os.geteuid() != 0, reason="this user may not use perf events"
)


def line_of(mark):
    lines = (PROGRAMS / SOURCE).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"line of {mark}" in line)


def sample(sandbox, *arguments, probe=PROBE, **options):
    result = sandbox.run(probe, "sample", "--format", "json", *arguments, **options)
    assert result.status == 0, result.stderr
    report = json.loads(result.stderr)
    for table in ("functions", "lines"):
        assert sum(row["samples"] for row in report[table]) == report["samples"]
    return report


def by_name(report, field="samples"):
    return {row["name"]: row[field] for row in report["functions"]}


def configuration(sandbox, events, kind="PAPI"):
    (sandbox.folder / "profile.xml").write_text(CONFIGURATION.format(kind=kind, events=events))
    return "@profile.xml"


@pytest.fixture
def shares(build):
    return build(SOURCE, flags=["-g"])


@pytest.fixture
def unprivileged(shares):
    """Yields a sandbox with copies of the programs, and the options that drop privileges."""
    if PARANOIA != 2:
        pytest.skip("kernel.perf_event_paranoid is not at its default")
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        os.chmod(name, 0o755)
        shutil.copy(PROBE, name)
        shutil.copy(shares, name)
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
        yield Sandbox(Path(name), Path(name)), user


@pytest.mark.parametrize("compiler, flags", [("gcc", []), ("clang", ["-no-pie"])])
def test_cpu_time_is_shared_out_by_function_and_line(build, sandbox, compiler, flags):
    program = build(SOURCE, toolchain=Toolchain(compiler), flags=["-g", *flags])
    report = sample(sandbox, "--frequency", 2000, "--", program)
    assert by_name(report, "percent")["large"] == pytest.approx(75, abs=5)
    assert by_name(report, "percent")["small"] == pytest.approx(25, abs=5)
    assert (report["period"], report["unit"], report["lost_samples"]) == (500_000, "ns", 0)
    assert report["samples"] == pytest.approx(800, rel=0.25)
    lines = {row["line"]: row for row in report["lines"] if row["function"] == "large"}
    for percent in (50, 25):
        assert lines[line_of(f"{percent}%")]["percent"] == pytest.approx(percent, abs=5)
    assert lines[line_of("50%")]["file"].endswith(SOURCE)


def test_an_unprivileged_user_gets_the_text_and_the_program_no_signal(unprivileged):
    sandbox, user = unprivileged
    result = sandbox.run("./probe", "sample", "--", "./shares", **user)
    assert (result.status, result.stdout) == (0, "no signals\n")
    assert "in user mode only, one every 1.00 ms; 0 lost" in result.stderr
    for row, percent in [("large  shares", 75), (f"shares.c:{line_of('50%')}  large", 50)]:
        found = re.search(rf"^ *([\d.]+) +\d+  {row}$", result.stderr, re.MULTILINE)
        assert float(found[1]) == pytest.approx(percent, abs=5)


def test_a_kernel_event_that_is_not_permitted_is_refused_and_not_zero(unprivileged):
    sandbox, user = unprivileged
    result = sandbox.run("./probe", "sample", "-e", "context-switches", "--", "./shares", **user)
    assert (result.status, result.stdout) == (2, "")
    assert "perf_event_paranoid" in result.stderr


def test_threads_forks_execs_and_plugins_are_followed(build, sandbox, shares):
    plugins = [
        build.library(SOURCE, name=name, flags=[f"-DPLUGIN={name}"]) for name in ("one", "two")
    ]
    report = sample(sandbox, "--", shares, "family", *plugins)
    assert (report["processes"], report["threads"]) == (2, 3)
    for name in ("in_thread", "in_fork", "after_exec", "one", "two"):
        assert by_name(report, "percent")[name] == pytest.approx(20, abs=5)
    assert by_name(report, "module")["two"] == "two"


@pytest.mark.parametrize("flags, samples", [([], 3000), (["--period", 10], 300)])
def test_a_counters_overflow_is_sampled(sandbox, shares, flags, samples):
    report = sample(sandbox, "-e", "page-faults", *flags, "--", shares, 3000)
    # Each CPU keeps its own remainder of a period.
    slack = os.cpu_count() if flags else 0
    assert report["lines"][0]["samples"] == pytest.approx(samples, abs=slack)
    assert report["lines"][0]["line"] == line_of("faults")


def test_samples_at_a_frequency_are_weighted_by_their_periods(sandbox, shares):
    report = sample(sandbox, "-e", "page-faults", "--frequency", 5000, "--", shares, 100_000)
    assert by_name(report)["touch_pages"] < 50_000
    assert by_name(report, "events")["touch_pages"] == pytest.approx(100_000, rel=0.25)


def test_time_in_the_kernel_goes_to_the_function_that_entered_it(sandbox, shares):
    report = sample(sandbox, "--", shares, 100_000)
    if report["domain"] != "all":
        pytest.skip("this user may not sample the kernel")
    (row,) = [row for row in report["functions"] if row["name"].endswith("madvise")]
    assert row["kernel_samples"] > 0


def test_lost_samples_are_counted(sandbox, shares):
    faults = 20_000 * min(os.cpu_count(), 8)
    command = [PROBE, "sample", "-e", "page-faults", "--format", "json", "-o", "out.json"]
    with sandbox.start(*command, "--", shares, faults, stdin=subprocess.PIPE) as probe:
        assert probe.stdout.readline() == "ready\n"
        probe.send_signal(signal.SIGSTOP)
        os.waitpid(probe.pid, os.WUNTRACED)
        print(file=probe.stdin, flush=True)
        assert probe.stdout.readline() == "done\n"
        probe.send_signal(signal.SIGCONT)
        assert "samples were lost" in probe.communicate()[1]
    report = json.loads((sandbox.folder / "out.json").read_text())
    assert report["lost_samples"] > 0
    assert by_name(report)["touch_pages"] + report["lost_samples"] == pytest.approx(faults, abs=50)


def test_a_stripped_function_is_named_as_a_selector(sandbox, shares):
    assert sandbox.run("strip", "-o", "bare", shares).status == 0
    address = re.search(r"0*(\w+) T touch_pages", sandbox.run("nm", shares).stdout)[1]
    report = sample(sandbox, "-e", "page-faults", "--", "./bare", 1000)
    assert by_name(report)[f"0x{address}@bare"] == 1000
    assert report["lines"][0]["line"] is None


def test_a_file_that_was_replaced_gives_no_wrong_names(sandbox, shares):
    script = f"cp {shares} app && ./app 1000 && cp {PROBE} app"
    report = sample(sandbox, "-e", "page-faults", "--", "sh", "-c", script)
    assert {row["name"] for row in report["functions"] if row["module"] == "app"} == {"[unknown]"}
    assert "replaced" in report["warnings"][0]


def test_a_perfsuite_configuration_gives_perfsuites_xml(sandbox, shares):
    program = shutil.copy(shares, sandbox.folder / 'a<&">\x1b')
    event = '<ps_hwpc_event type="native" threshold=" 1 ">faults</ps_hwpc_event>'
    flags = ["-e", configuration(sandbox, event), "--format", "xml", "-o", "out"]
    result = sandbox.probe("sample", *flags, "--", program, 500)
    assert (result.status, result.stderr) == (0, "")
    root = ElementTree.parse(sandbox.folder / "out").getroot()
    assert root.tag == "hwpcprofilereport" and root.findtext("executioninfo/machineinfo/cpucount")
    profile = root.find("hwpcprofile")
    assert (profile.find("hwpcevent").get("domain"), profile.findtext("period")) == ("user", "1")
    counts = [int(line.text) for line in profile.findall("module/file/function/line")]
    assert sum(counts) == int(profile.findtext("totalsamples"))
    (module,) = [m for m in profile.findall("module") if m.get("name").endswith('a<&">\\x1b')]
    line = f"file/function[@name='touch_pages']/line[@lineno='{line_of('faults')}']"
    assert module.findtext(line) == "500"


@pytest.mark.parametrize(
    "kind, event",
    [
        ("PAPI", 'type="preset" name="PAPI_REF_CYC" threshold="2000000"'),
        ("itimer", 'name="ITIMER_PROF"'),
    ],
)
def test_reference_cycles_and_timers_work_without_a_pmu(sandbox, shares, kind, event):
    name = configuration(sandbox, f"<ps_hwpc_event {event}/>", kind)
    report = sample(sandbox, "-e", name, "--", shares, "exec")
    assert by_name(report, "percent")["after_exec"] > 90


def test_a_hardware_event_is_sampled_or_refused_with_the_reason(sandbox, shares):
    event = '<ps_hwpc_event type="preset" name="PAPI_TOT_CYC" threshold="1000000"/>'
    result = sandbox.probe("sample", "-e", configuration(sandbox, event), "--", shares)
    if result.status:
        assert (result.status, result.stdout) == (2, "")
        assert "no hardware counters" in result.stderr
        pytest.skip("there is no PMU; the refusal was checked")
    assert re.search(r"FUNCTION\n.* large  shares\n.* small  shares\n", result.stderr)


@pytest.mark.parametrize(
    "flags, message",
    [
        (["-e", "cpu-clok"], "the nearest is cpu-clock"),
        (["-e", "cpu-clock,faults"], "takes one event"),
        (["-e", "context-switches:u"], "only in the kernel"),
        (["-e", "@missing.xml"], "cannot read missing.xml"),
        (["-e", ""], "exactly one ps_hwpc_event"),
        (["-e", '<ps_hwpc_event name="faults" threshold="-1"/>'], "line 4: the threshold"),
        (["--period", "100"], "the least is 10000"),
        (["--period", "0"], "--period"),
        (["--period", "99999", "--frequency", "9"], "not both"),
        (["--format", "jsn"], "json"),
        (["-o", "missing/out"], "cannot write missing/out"),
    ],
)
def test_mistakes_are_named_before_the_program_runs(sandbox, flags, message):
    flags = [configuration(sandbox, flag) if flag[:1] in "<" else flag for flag in flags]
    result = sandbox.probe("sample", *flags, "--", "echo", "ran")
    assert (result.status, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize("script, status", [("exit 7", 7), ("kill -TERM $$", -signal.SIGTERM)])
def test_it_ends_as_the_program_did(sandbox, script, status):
    result = sandbox.probe("sample", "--frequency", 1, "--", "sh", "-c", script)
    assert result.status == status and "There are no samples" in result.stderr
