"""Values marked :sum are added up for each function and caller."""

import json

import pytest

SUMS = {"PROBE_ARGS": "malloc(arg1:sum); calloc(arg1 * arg2:sum, arg2); give(edi:sum)"}


@pytest.fixture
def report(build, sandbox):
    result = sandbox.compare(build("slowest/allocations.c"), env=SUMS)
    assert result.diagnostics == []
    return sandbox.report()


def callers(sandbox, function, *flags):
    result = sandbox.probe("report", "--callers", function, "--format", "json", *flags)
    return [(row["caller"], row["calls"], row["sum"]) for row in json.loads(result.stdout)["rows"]]


def test_callers_are_listed_by_their_sums_or_calls(sandbox, report):
    large, small = ("few_large", 300, 30_000_000), ("many_small", 100_000, 2_400_000)
    assert callers(sandbox, "malloc")[:2] == [large, small]
    assert callers(sandbox, "malloc", "--sort", "calls")[:2] == [small, large]
    assert "30,000,000  few_large" in sandbox.probe("report", "--callers", "malloc").stdout


def test_a_product_is_summed_and_kept(sandbox, report):
    assert callers(sandbox, "calloc") == [("few_large", 300, 3_600_000)]
    assert report.row("calloc")["slowest"][0]["args"] == [12_000, 12]


def test_negative_values_add_nothing_and_other_functions_have_no_sum(report):
    assert (report.row("give")["sum"], report.row("main")["sum"]) == (15, None)


@pytest.mark.parametrize("entry, cause", [("f(arg1:sum, arg2:sum)", "only one value"),
                                          ("f(retval*arg1)", "can be multiplied"),
                                          ("f(arg1*3)", "can be multiplied")])
def test_a_wrong_sum_is_refused(sandbox, entry, cause):
    result = sandbox.probe("run", "--args", entry, "--", "true")
    assert result.status == 2 and cause in result.stderr
