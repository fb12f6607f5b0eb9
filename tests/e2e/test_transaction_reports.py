"""Transactions in each report, and choosing among them."""

import csv
import json
import re
from collections import Counter, defaultdict

import pytest
import timelines
from harness import REPO

PLAIN = "t=begin[by=arg2]>middle>end"
KEYED = "job=begin[key=arg1]>middle[key=arg1][by=arg2]>end[key=arg1]"


@pytest.fixture
def record(build, sandbox):
    def run(scenario, txn=PLAIN, **env):
        result = sandbox.preloaded(build("transactions/flows.c", flags=["-g"]), scenario,
                                   env={"PROBE_TXN": txn, **env})
        assert (result.status, result.diagnostics) == (0, [])
        return result

    return run


def total(sandbox, *flags):
    (row,) = sandbox.report(*flags)["transaction_totals"]
    return row


def routes(row):
    return {">".join(route["points"]): route["count"] for route in row["routes"]}


def read_csv(sandbox, *flags):
    return list(csv.DictReader(sandbox.probe("report", "--format=csv", *flags).stdout.splitlines()))


def test_text_and_csv_have_each_category_route_and_segment(sandbox, record):
    table = record("routes").stderr
    text = sandbox.probe("report").stdout
    for shown in (table, text):
        assert re.search(r"^100.0 +3,000 .* t$", shown, re.M)
        assert re.search(r" 1,500 .* t \[1\]$", shown, re.M)
        assert re.search(r" 1,000 .*s {4}begin > middle > end$", shown, re.M)
    assert re.search(r" 500 .*s {6}middle > middle$", text, re.M)
    assert routes(total(sandbox)) == dict.fromkeys(
        ["begin>end", "begin>middle>end", "begin>middle>middle>end"], 1000)
    for flags, count in ([], "calls"), (["--view=transactions"], "count"):
        sums = defaultdict(int)
        for row in read_csv(sandbox, *flags):
            sums[row["kind"]] += int(row[count])
        assert sums == {"transaction": 3000, "route": 3000, "segment": 6000,
                        "category": 3000, "category route": 3000, "category segment": 6000}


def test_incomplete_ones_are_shown(sandbox, record):
    assert "2 never ended, 2 ended with no beginning" in record("incomplete", "t=begin>middle>end").stderr
    assert read_csv(sandbox)[0]["incomplete"] == "4"
    assert "Left out: 4 incomplete" in sandbox.probe("latency", "t").stdout


def test_the_slowest_is_shown_against_the_median_with_the_segment_to_blame(sandbox, record):
    result = record("timed", KEYED)
    assert re.search(r"Slowest job: [\d.]+ m?s, of which middle > end", result.stderr)
    slowest = total(sandbox)["slowest"]
    assert len(slowest) == 5 and (slowest[0]["key"], slowest[0]["worst_segment"]) == (700, 1)
    first, second = slowest[0]["segments"]
    assert [first["median_ns"], second["median_ns"]] == pytest.approx(
        [result.measured["first_p50_ns"], result.measured["second_p50_ns"]], rel=0.02)
    assert second["ns"] >= 0.999 * 150e6
    line = re.search(r"\d m?s +(\d+) us +\+[\d.]+ m?s .*#+  middle > end  <--", sandbox.probe("report").stdout)
    assert int(line[1]) == pytest.approx(second["median_ns"] / 1000, abs=0.5)


def test_filters_choose_by_name_category_and_route(sandbox, record):
    record("routes", f"{PLAIN};other=end>end%return")
    assert total(sandbox, "--txn", "other")["count"] == 3000
    assert total(sandbox, "--category", "0, 1")["count"] == 3000
    row = total(sandbox, "--category", "1", "--route", "begin>end", "--route", "begin > middle > end")
    assert routes(row) == {"begin>end": 500, "begin>middle>end": 500}


@pytest.mark.parametrize("amount, is_picked", [(3000, False), (60_000, True)])
def test_routes_fold_onto_chosen_points(sandbox, record, amount, is_picked):
    record("routes", AMOUNT=amount)
    whole = total(sandbox)
    ends = total(sandbox, "--points", "begin,end")
    assert routes(ends) == {"begin>end": amount} and not ends["estimated"]
    for key in ("total_ns", "p50_ns", "max_ns"):
        assert ends["routes"][0]["segments"][0][key] == pytest.approx(whole[key], rel=0.002)

    once = total(sandbox, "--points", "begin>middle>end")
    assert routes(once) == {"begin>middle>end": amount * 2 // 3, "begin>end": amount // 3}
    summed, kept = once["routes"][0]["segments"]
    assert (summed["count"], summed["estimated"], kept["estimated"]) == (amount * 2 // 3, is_picked, False)
    assert summed["total_ns"] + kept["total_ns"] == pytest.approx(once["routes"][0]["total_ns"], rel=1e-6, abs=0.5)

    report = sandbox.report("--points", "middle,end")
    assert report["transaction_totals"][0]["total_ns"] == pytest.approx(kept["total_ns"], rel=1e-6, abs=0.5)
    assert [f"{amount // 3} transactions" in warning for warning in report["warnings"]] == [True]


def test_durations_filter_exactly_while_every_one_is_kept(sandbox, record):
    record("timed")
    slow, quick = (total(sandbox, flag, "149 ms") for flag in ("--min-duration", "--max-duration"))
    assert slow["count"] + quick["count"] == 1000 and not slow["estimated"] and not quick["estimated"]
    assert slow["routes"][0]["segments"][1]["max_ns"] >= 0.999 * 150e6 > 149e6 > quick["max_ns"]
    assert quick["slowest"][0]["ns"] == pytest.approx(quick["max_ns"])


def test_durations_are_filtered_from_a_pick_and_marked(sandbox, record):
    record("pipeline", "t=begin[key=arg1]>middle[key=arg1]>end[key=arg1]", AMOUNT=40_000)
    whole = total(sandbox)
    upper = total(sandbox, f"--min-duration={whole['p50_ns']}ns")
    assert upper["estimated"] and upper["count"] == pytest.approx(20_000, rel=0.2)
    assert [segment["count"] for segment in upper["routes"][0]["segments"]] == [upper["count"]] * 2
    assert "~ estimated" in sandbox.probe("report", f"--min-duration={whole['p50_ns']}ns").stdout
    top = total(sandbox, f"--min-duration={whole['slowest'][1]['ns'] - 0.1}ns")
    assert (top["count"], top["estimated"]) == (2, False)


@pytest.mark.parametrize("flags, said", [
    (["--txn", "u"], "no transaction 'u'; there are 't'"),
    (["--category", "0,7"], "no category '7'; there are '0', '1'"),
    (["--points", "begin,midle"], "no point 'midle'"),
    (["--points", "begin"], "two or more points"),
    (["--route", "end>begin"], "no route 'end>begin'; there are 'begin > end'"),
    (["--min-duration", "5"], "not a time with a unit"),
    (["--min-duration", "2s", "--max-duration", "1s"], "must be at least"),
])  # fmt: skip
def test_a_choice_that_matches_nothing_says_what_there_is(sandbox, record, flags, said):
    record("routes")
    result = sandbox.probe("report", *flags)
    assert (result.status, result.stdout) == (2, "") and said in result.stderr


def test_latency_takes_a_transaction_or_a_segment(sandbox, record):
    own = record("timed").measured
    first, second = own["first_p50_ns"] / 1000, own["second_p50_ns"] / 1000
    for arguments, median in (["t"], first + second), (["--txn", "t", "probe.out", "--points=begin,middle"], first):
        text = sandbox.probe("latency", *arguments).stdout
        assert sum(map(int, re.findall(r"\| +(\d+) \|", text))) == 1000
        assert float(re.search(r"p50: +(\S+)", text)[1]) == pytest.approx(median, rel=0.02)


def test_segments_have_counters_unless_they_change_threads(build, sandbox, record):
    env = {"PROBE_TXN": "t=work>touch>touch%return>work%return", "PROBE_COUNTERS": "page-faults"}
    table = sandbox.preloaded(build("counters/calls.c", flags=["-fno-inline"]), "family", env=env).stderr
    assert "touch > touch%return: 100 page-faults" in table
    segments = total(sandbox)["routes"][0]["segments"]
    assert [round(each["counters"]["page-faults"] / each["counted"], -1) for each in segments] == [
        0, *[100, 0] * 19, 1000, 0]
    (folded,) = total(sandbox, "--points", "work,work%return")["routes"][0]["segments"]
    assert folded["counters"]["page-faults"] == pytest.approx(3 * 2900, abs=30)

    assert "as it changes threads" in record("pipeline", KEYED, PROBE_COUNTERS="cs").stderr
    crossing = total(sandbox)["routes"][0]["segments"][0]
    assert (crossing["counted"], crossing["counters"]) == (0, {"cs": None})


@pytest.mark.parametrize("env", [{}, {"PROBE_TRACE": "all", "PROBE_FUNCS": "middle"}], ids=str)
def test_perfetto_has_a_flow_between_threads_for_each(sandbox, record, env):
    record("pipeline", KEYED, **env)
    assert sandbox.probe("report", "--format", "perfetto", "-o", "trace").status == 0
    messages = timelines.compile_schema(REPO / "runtime/reports/formats/perfetto/perfetto.proto", sandbox.folder)
    flows, slices, calls, track = defaultdict(list), defaultdict(list), [], None
    for packet in messages["Trace"].FromString((sandbox.folder / "trace").read_bytes()).packet:
        event = packet.track_event
        track = packet.trace_packet_defaults.track_event_defaults.track_uuid or track
        for flow in [*event.flow_ids, *event.terminating_flow_ids]:
            flows[flow].append((packet.timestamp, event.name, track))
        if event.type == event.TYPE_SLICE_BEGIN and not event.name:
            calls.append(packet.timestamp)
        elif event.track_uuid:
            slices[event.track_uuid].append((packet.timestamp, event.name))
    assert len(flows) == 3000
    for hits in map(sorted, flows.values()):
        assert [name for _, name, _ in hits] == ["begin", "middle", "end"] and hits[0][2] != hits[1][2]
    for events in slices.values():
        times, names = zip(*events)
        assert list(times) == sorted(times)
        assert names == ("job", "begin > middle", "", "middle > end", "", "") * (len(names) // 6)
    assert sum(map(len, slices.values())) == 6 * 3000
    if env:
        middles = sorted(time for hits in flows.values() for time, name, _ in hits if name == "middle")
        assert min(calls) < middles[1500] < max(calls)


def test_perfettos_own_reader_joins_the_flows(sandbox, record, tmp_path_factory):
    with timelines.trace_processor(timelines.read_flows, tmp_path_factory.mktemp("reader")) as read:
        for env in ({}, {"PROBE_TRACE": "all", "PROBE_FUNCS": "middle"}):
            record("pipeline", KEYED, **env)
            assert sandbox.probe("report", "--format", "perfetto", "-o", "trace").status == 0
            arrows = read(sandbox.folder / "trace")
            ends = Counter(arrow[:2] for arrow in arrows)
            assert ends == {("begin", "middle"): 3000, ("middle", "end"): 3000}
            assert all(ns >= 0 and (crosses or start != "begin") for start, _, crosses, ns in arrows)


def test_list_shows_markers_and_whether_points_can_be_placed(build, sandbox):
    flows = build("transactions/flows.c", flags=["-g"])
    assert re.search(r"marker +sdt:shop:open, 3 arguments", sandbox.probe("list", flows).stdout)
    asked = ["--points", "two_copies+0x1; end%return", "--txn", "t=sdt:shop:open[key=arg5]>midle"]
    listed = json.loads(sandbox.probe("list", flows, *asked, "--format", "json").stdout)
    reasons = {point["name"]: point["reason"] for point in listed["points"]}
    assert reasons.pop("end%return") is None
    for reason, said in zip(reasons.values(), ["inside an instruction", "many arguments", "'middle'"]):
        assert said in reason
    assert sandbox.probe("list", flows, *asked).stdout.count(" refused ") == 3
    malformed = sandbox.probe("list", flows, "--points", "end%ret")
    assert malformed.status == 2 and "expected %return" in malformed.stderr
