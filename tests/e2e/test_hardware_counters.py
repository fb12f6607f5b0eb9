"""Hardware counts on a simulated PMU, whose events take turns and whose cores differ."""

import pytest
from counting import rows
from harness import PROBE

PROCESSORS = ["uniform", "hybrid"]


@pytest.fixture
def simulate(build, sandbox):
    def run(processor, scenario, *arguments, under=()):
        kernel, program = build("counters/simulated_pmu.c"), build("counters/turns.c")
        result = sandbox.run(*under, kernel, processor, PROBE, *arguments, "--", program, scenario)
        assert result.status == 0 and "simulated_pmu" not in result.stderr, result.stderr
        return result

    return run


@pytest.fixture
def record(simulate, sandbox):
    def run(processor, scenario, event="instructions", *flags):
        flags = flags or ("--funcs", "work,split,early,late", "--slowest", "10")
        simulate(processor, scenario, "run", "--counters", event, *flags)
        return sandbox.report()

    return run


def summary(counter, *fields):
    return tuple(counter[field] for field in ("value", "estimated", "lower_bound", *fields))


def statistics(report, name):
    return summary(report.row(name)["counter_statistics"][0], "counted", "min", "max")


def slowest(report, name):
    counts = [call["counters"]["instructions"] for call in report.row(name)["slowest"]]
    return sorted(counts, key=bool)


@pytest.mark.parametrize("processor", PROCESSORS)
def test_a_call_has_an_exact_count_or_none(record, sandbox, processor):
    report = record(processor, "waiting")
    assert statistics(report, "early") == (1000, False, False, 1, 1000, 1000)
    assert statistics(report, "work") == (5000, True, False, 3, 1000, 1000)
    assert statistics(report, "split") == (2000, True, False, 0, None, None)
    assert statistics(report, "late") == (None, False, False, 0, None, None)
    assert slowest(report, "work") == [None, None, 1000, 1000, 1000]
    assert slowest(report, "split") == [None, None]
    assert summary(report["counters"][0]) == (29000, True, False)
    text = sandbox.probe("report").stdout
    assert "work: instructions was on a counter throughout 3 of 5 calls" in text
    assert "<not counted> instructions" in text


@pytest.mark.parametrize("name, count", [("early", 1000), ("work", 5000), ("split", None)])
def test_a_segment_is_counted_from_its_whole_passes(record, sandbox, name, count):
    report = record("uniform", "waiting", "instructions", "--txn", f"t={name}>{name}%return")
    (segment,) = report["transactions"][0]["routes"][0]["segments"]
    assert segment["counters"] == {"instructions": count}
    assert segment["estimated_counters"] == (["instructions"] if name == "work" else [])
    shown = {"early": " 1,000", "work": " ~1,000", "split": " <not counted>"}[name]
    assert f":{shown} instructions" in sandbox.probe("report").stdout


@pytest.mark.parametrize("processor", PROCESSORS)
def test_the_total_has_every_thread_and_child_on_one_counter(record, processor):
    assert summary(record(processor, "family")["counters"][0]) == (106000, False, False)


def test_a_thread_without_counters_makes_the_total_a_lower_bound(record):
    assert summary(record("uniform", "cloned")["counters"][0]) == (1000, False, True)


def test_the_kinds_of_core_add_up(record, simulate, sandbox):
    report = record("hybrid", "moving")
    assert summary(report["counters"][0]) == (7000, False, False)
    assert statistics(report, "work") == (3000, False, False, 3, 1000, 1000)
    assert statistics(report, "split") == (2000, False, False, 2, 1000, 1000)
    simulate("hybrid", "moving", "stat", "-e", "instructions", "-x,", "-o", "stat.csv")
    text = (sandbox.folder / "stat.csv").read_text()
    assert rows(text) == {"instructions": 7000} and ",100.00," in text


def test_a_hybrids_counters_outlive_their_descriptors(record):
    assert summary(record("hybrid", "closing")["counters"][0]) == (3000, False, False)


@pytest.mark.parametrize("event", ["branch-misses", "r1a"])
def test_an_event_that_small_cores_lack_is_a_lower_bound(record, event):
    report = record("hybrid", "moving", event)
    assert summary(report["counters"][0]) == (4000, False, True)
    assert statistics(report, "early") == (1000, False, False, 1, 1000, 1000)
    assert statistics(report, "work") == (2000, False, True, 2, 1000, 1000)


CROWDED = ("uniform", "crowd", "run", "--funcs", "work",
           "--counters", ",".join(f"r{code:02x}" for code in range(1, 17)))


def test_many_threads_events_take_a_bounded_number_of_mappings(simulate):
    assert simulate(*CROWDED).measured["pages"] == 2048


def test_the_table_says_why_a_function_has_no_count_when_threads_ran_out(simulate):
    result = simulate(*CROWDED, under=("prlimit", "--nofile=256:256"))
    assert "work: r10 is <not counted>: descriptors, memory or counters ran out" in result.stderr
