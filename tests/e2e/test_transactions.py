"""Points, and the transactions that are joined from them."""

import re

import pytest
from harness import PROGRAMS, REPO

SOURCE = "transactions/flows.c"
KEYED = "job=begin[key=arg1]>middle[key=arg1][by=arg2]>end[key=arg1]"


@pytest.fixture
def flows(build):
    return build(SOURCE, flags=["-g"])


def record(sandbox, program, scenario, txn, **env):
    result = sandbox.compare(program, scenario, env={"PROBE_TXN": txn, **env})
    assert not result.diagnostics
    report = sandbox.report()
    assert report["lost_events"] == 0
    return report["transactions"]


def counts(rows):
    return {row["category"]: (row["count"], row["incomplete"]) for row in rows}


def routes(row):
    return {">".join(route["points"]): route["count"] for route in row["routes"]}


def line_of(text):
    lines = (PROGRAMS / SOURCE).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


@pytest.mark.parametrize("clock", ["tsc", "kernel"])
def test_segments_have_the_times_that_the_program_saw(sandbox, flows, clock):
    env = {"PROBE_TXN": "t=begin>middle>end", "PROBE_CLOCK": clock}
    own = sandbox.preloaded(flows, "timed", env=env).measured
    report = sandbox.report()
    assert report["functions"] == []
    (row,) = report["transactions"]
    segments = row["routes"][0]["segments"]
    assert [(each["from"], each["to"]) for each in segments] == [("begin", "middle"), ("middle", "end")]
    assert [each["p50_ns"] for each in segments] == pytest.approx(
        [own["first_p50_ns"], own["second_p50_ns"]], rel=0.02)
    assert row["total_ns"] == pytest.approx(sum(each["total_ns"] for each in segments))
    assert row["mean_ns"] <= own["mean_ns"] * 1.02
    assert row["max_ns"] >= 150e6 * 0.999


@pytest.mark.parametrize("key", ["", "[key=arg1]"])
def test_points_may_be_skipped_or_repeated(sandbox, build, toolchain, key):
    flows = build(SOURCE, toolchain=toolchain)
    rows = record(sandbox, flows, "routes", f" t = begin{key}[by=arg2] > middle{key} > end{key} ;")
    assert counts(rows) == {"0": (1500, 0), "1": (1500, 0)}
    assert routes(rows[0]) == {"begin>end": 500, "begin>middle>end": 500, "begin>middle>middle>end": 500}


def test_a_very_long_route_is_cut_and_marked(sandbox, flows):
    (row,) = record(sandbox, flows, "long_route", "t=begin>middle>end")
    (route,) = row["routes"]
    assert (route["count"], route["cut"], len(route["points"])) == (1, True, 64)
    assert route["points"][-1] == "end"


@pytest.mark.parametrize("key", ["", "[key=arg1]"])
def test_incomplete_ones_are_counted(sandbox, flows, key):
    (row,) = record(sandbox, flows, "incomplete", f"t=begin{key}>middle{key}>end{key}")
    assert (row["count"], row["never_ended"], row["never_began"], row["incomplete"]) == (1, 2, 2, 4)


def test_too_many_open_ones_and_categories_are_counted_all_the_same(sandbox, flows):
    env = {"PROBE_TXN": "t=begin[key=arg1][by=arg2]>end[key=arg1]", "AMOUNT": 400_000}
    sandbox.compare(flows, "never_ending", env=env)
    report = sandbox.report()
    assert sum(row["incomplete"] for row in report["transactions"]) == 400_000
    assert {row["p50_ns"] for row in report["transactions"]} == {None}
    assert "(other)" in counts(report["transactions"])
    assert ["were given up" in warning for warning in report["warnings"]] == [True]


def test_reused_keys_are_joined_across_threads_in_flat_memory(sandbox, flows):
    rows = record(sandbox, flows, "pipeline", KEYED, AMOUNT=400_000)
    assert counts(rows) == {str(kind): (100_000, 0) for kind in range(4)}
    assert all(routes(row) == {"begin>middle>end": 100_000} for row in rows)
    # The journal is the memory, and only a kill leaves it.
    env = {"PROBE_TXN": KEYED, "AMOUNT": 400_000, "KILLED": 1, "PROBE_RUN": "killed"}
    assert sandbox.preloaded(flows, "pipeline", env=env).status == -9
    (stored,) = sandbox.out.glob("killed/*.probe")
    assert stored.stat().st_blocks * 512 < 16 << 20


def test_they_survive_sigkill(sandbox, flows):
    assert sandbox.preloaded(flows, "pipeline", env={"PROBE_TXN": KEYED, "KILLED": 1}).status == -9
    assert counts(sandbox.report()["transactions"]) == {str(kind): (750, 0) for kind in range(4)}


def test_a_point_without_a_key_belongs_to_its_threads_latest(sandbox, flows):
    (row,) = record(sandbox, flows, "pipeline", "t=other>begin[key=arg1]>middle[key=arg1]>end")
    assert (routes(row), row["incomplete"]) == ({"other>begin>middle>end": 3000}, 0)


def test_threads_may_come_and_go(sandbox, flows):
    rows = record(sandbox, flows, "short_threads", "t=begin[key=arg1]>end[key=arg1]")
    assert counts(rows) == {None: (300, 0)}


def test_a_forked_child_counts_its_own(sandbox, flows):
    assert counts(record(sandbox, flows, "forked", KEYED))[None] == (3000, 0)


def test_signal_handlers_may_hit_points(sandbox, flows):
    result = sandbox.compare(flows, "signals", env={"PROBE_TXN": "t=begin[key=arg1]>end[key=arg1]"})
    made = int(re.search(r"^transactions (\d+)", result.stderr, re.M)[1])
    assert counts(sandbox.report()["transactions"]) == {None: (made, 0)}


def test_a_handler_may_turn_the_queue_at_every_instruction_of_a_point(sandbox, build):
    program = build("transactions/stepped.c", flags=["-I", REPO])
    txn = "t=begin[key=arg1]>middle[key=arg1]>end[key=arg1]"
    result = sandbox.preloaded(program, env={"PROBE_TXN": txn})
    assert result.status == 0
    made = sum(map(int, result.stdout.split()))
    assert counts(sandbox.report()["transactions"]) == {None: (made, 0)}


@pytest.mark.parametrize(
    "setting",
    [{}, {"PROBE_FUNCS": "*"}, {"PROBE_FUNCS": "wrapper,slow_part"}, {"PROBE_CLOCK": "kernel"},
     {"PROBE_FUNCS": "*", "PROBE_TIMING": "count"}],
)  # fmt: skip
def test_a_return_comes_after_the_tail_callee(sandbox, build, toolchain, setting):
    txn = "t=wrapper[key=arg1]>wrapper%return[key=arg1][by=retval:int]"
    rows = record(sandbox, build(SOURCE, toolchain=toolchain), "tail_call", txn, **setting)
    assert counts(rows) == {"0": (50, 0), "-1": (50, 0)}
    assert min(row["min_ns"] for row in rows) >= 0.98 * 200e3


def test_a_return_comes_after_a_tail_call_through_a_pointer(sandbox, flows):
    (row,) = record(sandbox, flows, "through_pointer", "t=dispatch>dispatch%return")
    assert row["count"] == 100 and row["min_ns"] >= 0.98 * 200e3


def test_one_point_can_end_a_transaction_and_begin_the_next(sandbox, flows):
    first, second = record(sandbox, flows, "routes", "lap=begin>begin; call=end>end%return")
    assert (first["name"], first["count"], first["incomplete"]) == ("lap", 2999, 2)
    assert (second["name"], second["count"], second["incomplete"]) == ("call", 3000, 0)


def test_keys_and_categories_may_be_strings(sandbox, flows):
    rows = record(sandbox, flows, "words", "t=begin[key=arg1:str][by=arg2:str]>end[key=arg1:str]")
    assert counts(rows) == {"GET": (90, 0), "SET": (90, 0), "<b>\\x1b": (90, 0), None: (30, 0)}


@pytest.mark.parametrize("text, hits", [("the inlined line", 4), ("the line of the loop", 3)])
def test_a_line_is_hit_once_each_time_in_every_copy(sandbox, build, toolchain, text, hits):
    if "loop" in text and str(toolchain) == "clang-O2":
        pytest.skip("clang does not mark the calls in a loop that it has unrolled")
    flows = build(SOURCE, toolchain=toolchain, flags=["-g"])
    point = f"flows.c:{line_of(text)}"
    (row,) = record(sandbox, flows, "lines", f"t=begin>{point}>end")
    assert routes(row) == {">".join(["begin", *[point] * hits, "end"]): 10}


def test_lines_come_from_a_separate_debug_file(sandbox, flows):
    for command in (
        ["objcopy", "--only-keep-debug", flows, "flows.debug"],
        ["objcopy", "--strip-all", "--add-gnu-debuglink=flows.debug", flows, "flows"],
    ):
        assert sandbox.run(*command).status == 0
    txn = f"t=begin>transactions/flows.c:{line_of('the inlined line')}@exe>end"
    assert len(record(sandbox, "./flows", "lines", txn)[0]["routes"][0]["points"]) == 6


@pytest.mark.parametrize(
    "first, last, expected",
    [("[by=arg2]", "", {"0": 50, "-1": 50}), ("[by=arg3]", "", {"12": 100}),
     ("", "[by=arg1:str]", {"text": 100}), ("", "[by=arg3]", {"-7": 100})],
)  # fmt: skip
def test_markers_give_their_arguments(sandbox, build, toolchain, first, last, expected):
    txn = f"t=sdt:shop:open[key=arg1]{first}>sdt:shop:close[key=arg2]{last}"
    rows = record(sandbox, build(SOURCE, toolchain=toolchain), "markers", txn)
    assert counts(rows) == {name: (count, 0) for name, count in expected.items()}


def test_pythons_markers_are_turned_on_by_their_semaphores(sandbox):
    if "stapsdt" not in sandbox.run("readelf", "-n", "/usr/bin/python3").stdout:
        pytest.skip("this python3 has no markers")
    env = {"PROBE_TXN": "gc=sdt:python:gc__start[by=arg1]>sdt:python:gc__done"}
    script = "import gc; gc.disable(); [gc.collect(1) for _ in range(40)]"
    sandbox.compare("/usr/bin/python3", "-S", "-c", script, env=env)
    assert 40 <= counts(sandbox.report()["transactions"])["1"][0] <= 42


@pytest.mark.parametrize("funcs", ["none", "delicate", "*"])
def test_points_inside_a_function_keep_its_state(sandbox, build, funcs):
    program = build("transactions/inside.c", "transactions/inside.S")
    offsets = [0, 5, 0xA, 0xF, 0x14, 0x17, 0x1C, 0x20, 0x23, 0x28]
    points = ["delicate", *(f"delicate+{offset:#x}[by=rsp->0:int]" for offset in offsets)]
    txn = f"t={'>'.join(points)}>delicate%return[by=arg2]"
    rows = record(sandbox, program, "", txn, PROBE_FUNCS=funcs)
    assert counts(rows) == {"0": (667, 0), "1": (667, 0), "2": (666, 0)}
    assert [len(route["points"]) for route in rows[0]["routes"]] == [12]
    assert sandbox.report().calls("delicate") == (0 if funcs == "none" else 2000)


@pytest.mark.parametrize(
    "point, reason",
    [
        ("two_copies+0x1", "it is inside an instruction"),
        ("two_copies+0x9999", "past the end of the function"),
        (f"flows.c:{line_of('a line with no code')}", "that line has no code; the next that has is"),
        ("absent.c:3", "knows the file"),
        ("midle", "the nearest is 'middle'"),
        ("only_inlined", f"exists only inlined: it begins at flows.c:{line_of('void only_inlined')}"),
        ("sdt:shop:opn", "the nearest is 'sdt:shop:open'"),
        ("sdt:shop:open[key=arg5]", "does not have that many arguments"),
    ],
)
def test_a_point_that_cannot_be_placed_says_why(sandbox, flows, point, reason):
    result = sandbox.compare(flows, "lines", env={"PROBE_TXN": f"t=begin>{point}>end"})
    assert [reason in line for line in result.diagnostics] == [True]
    assert routes(sandbox.report()["transactions"][0]) == {"begin>end": 10}


def test_a_selector_that_is_only_inlined_says_where(sandbox, flows):
    result = sandbox.compare(flows, "lines", env={"PROBE_FUNCS": "only_inlined"})
    assert f"flows.c:{line_of('the line of the loop')}" in "".join(result.diagnostics)


@pytest.mark.parametrize(
    "definition, message",
    [
        ("begin>end", "expected a name and =, as in life=eat>doze, at column 1"),
        ("t=begin", "expected > and another point, at column 8 (its end)"),
        ("t=begin>>end", "expected a function, FILE:LINE or sdt:PROVIDER:NAME, at column 9"),
        ("t=begin[kye=arg1]>end", "expected key=VALUE or by=VALUE, at column 9 ('kye=arg1]>end')"),
        ("t=begin[key=arg9]>end", "expected arg1 to arg6"),
        ("t=begin[key=arg1>end", "expected a closing bracket, at column 17"),
        ("t=begin[key=retval]>end", "retval is known only at a %return point"),
        ("t=begin%ret>end", "expected %return, at column 8"),
        ("t=begin+x>end", "expected an offset"),
        ("t=flows.c:x>end", "expected a line number"),
        ("t=sdt:shop>end", "expected sdt:PROVIDER:NAME"),
        ("good=begin>end", "another transaction has this name"),
    ],
)
def test_a_malformed_definition_is_pointed_at(sandbox, flows, definition, message):
    txn = f"good=begin>end;{definition}"
    result = sandbox.compare(flows, "lines", env={"PROBE_TXN": txn})
    assert [message in line for line in result.diagnostics] == [True]
    assert [row["count"] for row in sandbox.report()["transactions"]] == [10]
    refused = sandbox.probe("run", "--txn", txn, "--", flows, "lines")
    assert refused.status == 2 and message in refused.stderr
