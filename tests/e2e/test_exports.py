"""pprof, Perfetto and folded stacks, as other people's tools read them."""

import gzip
import re
import shutil
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import pytest
import shop
import timelines
from harness import REPO

FLAMEGRAPH = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")


def pprof(sandbox, *flags):
    if not shutil.which("go", path=sandbox.environment["PATH"]):
        pytest.skip("needs go tool pprof")
    result = sandbox.run("go", "tool", "pprof", *flags, shop.export(sandbox, "pprof"))
    assert (result.status, result.stderr) == (0, "")
    return result.stdout


def pprof_stacks(sandbox, *flags):
    stacks = Counter()
    for block in re.split(r"-+\+-+\n", pprof(sandbox, "-traces", *flags))[1:-1]:
        value, names = re.match(r" *(\d+)\S* +(.*)", block, re.DOTALL).groups()
        stacks[tuple(name.strip() for name in reversed(names.splitlines()))] += int(value)
    return stacks


def sum_by_function(stacks):
    sums = Counter()
    for stack, value in stacks.items():
        sums[stack[-1]] += value
    return sums


def test_pprof_reads_the_call_tree(sandbox, build):
    report = shop.record(sandbox, build)
    assert pprof_stacks(sandbox, "-sample_index=calls") == shop.calls_by_stack()
    times = sum_by_function(pprof_stacks(sandbox, "-unit=ns"))
    for row in report["functions"]:
        assert times[row["name"]] == pytest.approx(row["self_ns"], abs=3)
    assert times["fetch"] >= shop.SLOW_NS


def test_pprof_reads_mappings_and_caveats(sandbox, build):
    report = shop.record(sandbox, build)
    assert gzip.decompress(shop.export(sandbox, "pprof").read_bytes())
    raw = pprof(sandbox, "-raw")
    assert "calls/count wall/nanoseconds[dflt]" in raw
    assert "lower bounds" in raw
    mappings = [line.split()[2:4] for line in raw.split("Mappings\n")[1].splitlines()]
    assert mappings[0][0].endswith("/shop")
    assert mappings[0] == [report["modules"][0]["path"], report["modules"][0]["build_id"]]


@pytest.mark.parametrize("timing", ["auto", "count"])
def test_pprof_counts_are_exact_when_calls_are_not_all_timed(sandbox, build, timing):
    report = shop.record(sandbox, build, 300_000, PROBE_FUNCS="*", PROBE_TIMING=timing)
    assert report.row("weigh")["timed"] < report.row("weigh")["calls"] == 1_200_001
    calls = sum_by_function(pprof_stacks(sandbox, "-sample_index=calls"))
    assert calls == {row["name"]: row["calls"] for row in report["functions"]}


@pytest.mark.parametrize("format", ["pprof", "perfetto", "html"])
def test_a_full_disk_is_an_error(sandbox, build, format):
    shop.record(sandbox, build)
    result = sandbox.probe("report", "--format", format, "-o", "/dev/full")
    assert result.status == 2
    assert "No space left" in result.stderr


def test_formats_are_written_at_exit(sandbox, build):
    shop.record(sandbox, build, PROBE_REPORT="html,pprof,perfetto")
    for format, name in [("html", "html"), ("pprof", "pb.gz"), ("perfetto", "pftrace")]:
        (written,) = {path.resolve() for path in sandbox.out.glob(f"*/report.{name}")}
        assert written.stat().st_size > 0.9 * shop.export(sandbox, format).stat().st_size


@pytest.mark.skipif(not FLAMEGRAPH.exists(), reason="needs flamegraph.pl")
def test_flamegraph_reads_folded_stacks(sandbox, build):
    report = shop.record(sandbox, build)
    result = sandbox.run("perl", FLAMEGRAPH, "--minwidth=0", shop.export(sandbox, "folded"))
    assert (result.status, result.stderr) == (0, "")
    totals = Counter()
    for title in ElementTree.fromstring(result.stdout).findall(".//{*}title"):
        name, value = re.match(r"(.*) \(([\d,]+) samples", title.text).groups()
        totals[name] += int(value.replace(",", ""))
    for name in ("main", "serve", "fetch", "clerk"):
        assert totals[name] == pytest.approx(report.row(name)["total_ns"], rel=1e-3)


@pytest.fixture(scope="module", params=["protobuf", "trace-processor"])
def read_slices(request, tmp_path_factory):
    with timelines.reader(request.param, tmp_path_factory.mktemp("reader")) as read:
        yield lambda sandbox: read(shop.export(sandbox, "perfetto"))


def assert_is_the_slow_order(call):
    values = {name.replace(":", "_"): value for name, value in call.values.items()}
    assert (values["arg1"], values["arg2_str"], values["arg3"]) == (
        7,
        shop.MARKUP_ITEM,
        shop.SERIAL,
    )
    assert shop.SLOW_NS <= values["ns_without_probes"] <= call.duration * 1.001
    assert call.tid == call.pid


def slow_order(slices):
    (call,) = [each for each in slices if each.stack[-1] == "serve" and each.values["arg1"] == 7]
    return call


def test_perfetto_has_every_call_on_its_thread(sandbox, build, read_slices):
    orders = 2000
    report = shop.record(sandbox, build, orders, PROBE_TRACE="all", **shop.ARGUMENTS)
    slices = read_slices(sandbox)
    assert Counter(each.stack for each in slices) == shop.calls_by_stack(orders)
    (process,) = report["processes"]
    assert {(each.pid, each.process) for each in slices} == {(process["pid"], process["command"])}
    assert {(each.stack[0], each.thread) for each in slices} == {
        ("main", "shop"),
        ("clerk", "clerk"),
    }
    served = [each.values["arg1"] for each in slices if each.stack == ("main", "serve")]
    assert served == list(range(orders))
    assert_is_the_slow_order(slow_order(slices))
    ends = {each.stack[-1]: each.values["end"] for each in slices if "end" in each.values}
    assert ends == {"give_up": "unwound"}


def test_perfetto_has_the_end_of_a_flight_recording(sandbox, build, read_slices):
    shop.record(sandbox, build, 100_000, PROBE_TRACE="last:64K")
    slices = read_slices(sandbox)
    assert 1000 < len(slices) < 200_000
    assert slices[-1].stack == ("main", "give_up", "weigh")
    assert all(each.duration >= 0 for each in slices)


def test_perfetto_keeps_the_length_of_calls_that_overlap(sandbox, build, read_slices):
    settings = {"PROBE_FUNCS": "yield_from_depth", "PROBE_SLOWEST": 20}
    sandbox.preloaded(build("control_flow/nonlocal.c"), "fibers", env=settings)
    slices = read_slices(sandbox)
    kept = sorted(call["ns"] for call in sandbox.report().row("yield_from_depth")["slowest"])
    assert sorted(each.duration for each in slices) == pytest.approx(kept, abs=1)
    assert len(kept) == 20


def test_perfetto_has_the_slowest_calls_of_a_run_without_a_trace(sandbox, build, read_slices):
    report = shop.record(sandbox, build, **shop.ARGUMENTS)
    slices = read_slices(sandbox)
    kept = {row["name"]: len(row["slowest"]) for row in report["functions"] if row["slowest"]}
    assert Counter(each.stack[-1] for each in slices) == kept
    assert_is_the_slow_order(slow_order(slices))
    assert re.match(r"main \S*shop.c:\d+", slow_order(slices).values["stack"])


def test_perfetto_without_a_timeline_says_how_to_get_one(sandbox, build):
    shop.record(sandbox, build, PROBE_FUNCS="*")
    result = sandbox.probe("report", "--format", "perfetto")
    assert (result.status, result.stdout) == (2, "")
    assert "PROBE_TRACE" in result.stderr


def test_callers_come_before_callees_that_begin_at_the_same_time(sandbox, build):
    sorter = REPO / "runtime/reports/formats/perfetto/start_order.c"
    program = build("exports/tied_trace.c", sorter, flags=["-I", REPO, "-liberty"])
    lines = sandbox.run(program).stdout.splitlines()
    assert lines == ["thread 1", "thread 2", "thread 2", "300000 delivered, 0 misplaced"]
