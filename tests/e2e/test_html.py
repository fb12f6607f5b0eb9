"""The HTML report, used as a person would: in Chromium, with clicks and typing."""

import json
import re

import pytest
import shop
import test_sampling
import stock
from browser import chromium, wait_until
from harness import PROGRAMS

END_KEY, DOWN_KEY = "\ue010", "\ue015"


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, path):
        self.driver.get_log("performance")
        self.driver.get(path.as_uri())
        is_loaded = "return location.href === arguments[0] && document.readyState === 'complete'"
        wait_until(self.driver, lambda: self.driver.execute_script(is_loaded, path.as_uri()))

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(node => node.textContent)"
        return self.driver.execute_script(script, selector)

    def click(self, selector, text):
        index = self.texts(selector).index(text)
        self.click_on(self.driver.find_elements("css selector", selector)[index])

    def click_on(self, node):
        self.point_at(node)
        node.click()

    def point_at(self, node, x_offset=0):
        from selenium.webdriver import ActionChains

        self.driver.execute_script("arguments[0].scrollIntoView({block: 'center'})", node)
        ActionChains(self.driver, 0).move_to_element_with_offset(node, x_offset, 0).perform()

    def rows(self, table):
        """The rows that are built, by column title."""
        titles, cells = self.texts(f"{table} .head > *"), self.texts(f"{table} .body .row > *")
        starts = range(0, len(cells), len(titles))
        return [dict(zip(titles, cells[start : start + len(titles)])) for start in starts]

    def all_rows(self, table):
        """Every row, as scrolling builds them."""
        script = """const table = document.querySelector(arguments[0]), rows = [];
            for (let top = 0; top < table.scrollHeight; top += table.clientHeight) {
                table.scrollTop = top;
                table.dispatchEvent(new Event('scroll'));
                for (const row of table.querySelectorAll('.body .row'))
                    rows[row.ariaRowIndex - 2] = [...row.children].map(cell =>
                        [...(cell.querySelector('.code') ?? cell).childNodes]
                            .map(node => node.textContent).join(' '));
            }
            return rows"""
        titles = self.texts(f"{table} .head > *")
        return [dict(zip(titles, cells)) for cells in self.driver.execute_script(script, table)]

    def names(self):
        return [row["Function"] for row in self.rows("#function-table")]

    def frames(self):
        """The flame graph's frames as (name, share of the width), once they are drawn."""
        script = """const width = document.querySelector('#flame-graph svg').getAttribute('width');
            return [...document.querySelectorAll('#flame-graph g')].map(frame =>
                [frame.getAttribute('name'), frame.firstChild.getAttribute('width') / width])"""
        wait_until(self.driver, lambda: all(size for _, size in self.driver.execute_script(script)))
        return self.driver.execute_script(script)

    def click_frame(self, name):
        index = [frame for frame, _ in self.frames()].index(name)
        self.click_on(self.driver.find_elements("css selector", "#flame-graph rect")[index])

    def requests(self):
        events = (
            json.loads(entry["message"])["message"] for entry in self.driver.get_log("performance")
        )
        sent = (
            event["params"] for event in events if event["method"] == "Network.requestWillBeSent"
        )
        return [each["request"]["url"] for each in sent if each["documentURL"].startswith("file:")]


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("chromium")) as started:
        yield started


@pytest.fixture
def page(driver):
    """No test may leave an error in the console, where blocked requests show too."""
    yield Page(driver)
    assert driver.get_log("browser") == []


@pytest.fixture
def shop_report(page, sandbox, build):
    report = shop.record(sandbox, build, **shop.ARGUMENTS)
    page.open(shop.export(sandbox, "html"))
    return report


def nanoseconds(text):
    number, unit = re.search(r"([\d.]+) (ns|us|ms|s)", text).groups()
    return float(number) * {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}[unit]


def text_table(sandbox, *flags):
    """The first table of a text report, by column title, with its last column in words."""
    heading, *lines = sandbox.probe("report", *flags).stdout.split("\n\n")[0].splitlines()
    *titles, last = heading.split()
    rows = (re.split(r"  +", line.strip(), maxsplit=len(titles)) for line in lines)
    return [
        {**dict(zip(titles, cells)), last: cells[-1].split()}
        for cells in rows
        if len(cells) > len(titles)
    ]


def as_in_text(row):
    """In text, a title has no space, and the percent sign is only in the title."""
    (name_title, name), *figures = row.items()
    cells = {
        title.upper().replace(" %", "%").replace(" ", "-"): cell.removesuffix("%")
        for title, cell in figures
    }
    return {**cells, name_title.upper(): name.split()}


def assert_marked_as_in_text(page, sandbox):
    """Every cell of every row is the text report's. Returns the marks that the table has."""
    rows = page.all_rows("#function-table")
    assert [as_in_text(row) for row in rows] == text_table(sandbox)
    return {cell[0] for row in rows for title, cell in row.items() if title != "Function"}


def test_every_cell_of_sqlite_is_that_of_the_text_report(page, sandbox):
    assert sandbox.preloaded(*stock.sqlite(stock.INPUTS / "mixed.sql")).status == 0
    page.open(shop.export(sandbox, "html"))
    assert len(page.all_rows("#function-table")) == len(sandbox.report()["functions"]) > 500
    assert_marked_as_in_text(page, sandbox)

    # What the page words by itself, as a pointer moves, it words by the same rules.
    script = """return report.functions.filter(({chart}) => chart).flatMap(({chart, texts}) =>
        [[0, 'Min'], [50, 'p50'], [90, 'p90'], [99, 'p99'], [99.9, 'p99.9']].flatMap(([p, title]) => {
            const place = details.percentiles.indexOf(p);
            const step = chart.curve.findLastIndex((at, index) => index % 2 === 0 && at <= place);
            return [[formatDuration(chart.curve[step + 1], chart.time_mark),
                     texts[FIRST_STATISTIC + STATISTICS.indexOf(title)]]];
        }))"""
    on_curves, in_table = zip(*page.driver.execute_script(script))
    assert on_curves == in_table


def test_the_table_is_that_of_the_text_report(page, sandbox, shop_report):
    assert len(page.names()) == len(shop_report["functions"]) == 7
    assert ">" in assert_marked_as_in_text(page, sandbox)
    assert "> at least" in page.find("#legend").text


def test_estimates_are_marked(page, sandbox, build):
    shop.record(sandbox, build, 300_000, PROBE_FUNCS="*", PROBE_TIMING="auto")
    page.open(shop.export(sandbox, "html"))
    assert "~" in assert_marked_as_in_text(page, sandbox)
    assert "~ estimated" in page.find("#legend").text


def test_what_was_not_measured_is_a_dash(page, sandbox, build):
    shop.record(sandbox, build, PROBE_TIMING="count")
    page.open(shop.export(sandbox, "html"))
    assert "-" in assert_marked_as_in_text(page, sandbox)
    assert page.texts("#totals dd")[0] == "-"
    assert not page.find("#function-charts").is_displayed()
    assert page.find("#flame-graph").text == "No call was timed."


def test_modules_show_how_much_of_their_code_is_known(page, shop_report):
    shown = {row["Module"]: row["Code in functions"] for row in page.rows("#module-table")}
    module = shop_report["modules"][0]
    assert shown[module["path"]] == f"{module['known_code_bytes'] / module['code_bytes']:.1%}"


def test_a_run_without_calls_shows_its_warnings(page, sandbox, build):
    report = shop.record(sandbox, build, PROBE_FUNCS="srve")
    page.open(shop.export(sandbox, "html"))
    assert page.find("#function-table").text == "No probed function was called."
    assert "srve" in page.find("#warnings").text
    assert page.texts("#warnings li") == report["warnings"]


def test_sorting_searching_and_selecting(page, shop_report):
    page.click("#function-table .head button", "Calls")
    assert [row["Calls"] for row in page.rows("#function-table")] == "81 40 40 1 1 1 1".split()
    page.click("#function-table .head button", "Calls")
    assert page.names()[-1] == "weigh"
    page.click("#function-table .head button", "Function")
    assert page.names()[:3] == [shop.MARKUP_NAME, "clerk", "fetch"]

    page.click("#function-table .code", "clerk")
    page.find("#function-table").send_keys(DOWN_KEY)
    assert page.find("#function-name").text == "fetch"

    page.find("#function-search").send_keys("WEI")
    assert page.names() == ["weigh"]
    assert page.find("#function-count").text == "1 of 7"
    assert page.find("#function-name").text == "weigh"
    page.find("#function-search").send_keys("(*")
    assert page.find("#function-table .body").text == "Nothing matches."


def test_the_charts_show_the_one_slow_call(page, shop_report):
    serve = shop_report.row("serve")
    page.click("#function-table .code", "serve")
    histogram, curve = page.driver.find_elements("css selector", ".chart .u-over")
    page.point_at(histogram, histogram.size["width"] // 2 - 2)
    wait_until(page.driver, lambda: page.texts(".chart .note")[0])
    low, high, calls = re.match(r"(.+) to (.+): (.+)", page.texts(".chart .note")[0]).groups()
    assert nanoseconds(low) * 0.98 <= serve["max_ns"] <= nanoseconds(high) * 1.02
    assert calls == "1 call, 2.5%"

    for offset, expected in [(1, serve["max_ns"]), (-1, serve["min_ns"])]:
        page.point_at(curve, offset * (curve.size["width"] // 2 - 1))
        wait_until(page.driver, lambda: page.texts(".chart .note")[1])
        assert nanoseconds(page.texts(".chart .note")[1]) == pytest.approx(expected, rel=0.01)


def test_the_flame_graph_zooms_and_highlights(page, shop_report):
    all_ns = sum(row["self_ns"] for row in shop_report["functions"])
    fetch_share = shop_report.row("fetch")["total_ns"] / all_ns
    assert dict(page.frames())["fetch"] == pytest.approx(fetch_share, rel=0.01)

    page.click_frame("clerk")
    frames = dict(page.frames())
    assert set(frames) == {"all", "clerk", "serve", "weigh", shop.MARKUP_NAME}
    assert frames["clerk"] == pytest.approx(1)
    assert page.find("#function-name").text == "clerk"
    page.click("#flame button", "Reset zoom")
    assert "fetch" in dict(page.frames())

    page.find("#flame-search").send_keys("FETCH")
    share = float(re.search(r"([\d.]+)%", page.find("#flame-status").text)[1])
    assert share == pytest.approx(100 * fetch_share, abs=0.2)

    page.find("#function-search").send_keys("give_up")
    page.click("#function button", "Find in flame graph")
    assert dict(page.frames())["give_up"] >= 0.05


def test_the_slowest_call_has_its_values_stack_and_inner_calls(page, shop_report):
    page.click("#function-table .code", "serve")
    page.click("#function button", "Slowest calls")
    assert len(page.rows("#slow-table")) == 5
    assert page.find("#slow-name").text == "serve"
    assert page.texts("#slow-values dt") == ["arg1", "arg2:str", "arg3"]
    assert page.texts("#slow-values dd") == ["7", f'"{shop.MARKUP_ITEM}"', str(shop.SERIAL)]
    assert nanoseconds(page.rows("#slow-table")[0]["Duration"]) >= shop.SLOW_NS
    call = shop_report.row("serve")["slowest"][0]
    off_cpu = page.rows("#slow-table")[0]["Off CPU"]
    if call["off_cpu_ns"] is None:
        assert off_cpu == "-"
    else:
        assert nanoseconds(off_cpu) == pytest.approx(call["off_cpu_ns"], rel=0.01)
    lines = (PROGRAMS / shop.SOURCE).read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if "quince" in text)
    assert page.texts("#slow-stack .code")[0] == "main"
    assert page.texts("#slow-stack .note")[0].endswith(f"shop.c:{line}")
    assert page.texts("#slow-inside .code")[0] == "fetch"


def test_the_run_is_described(page, shop_report):
    assert shop_report["machine"]["kernel"] in page.texts("#machine dd")
    assert "taken out of the times" in page.find("#clock").text
    (process,) = shop_report["processes"]
    assert page.rows("#process-table") == [
        {"Command": process["command"], "State": "finished", "PID": str(process["pid"])}
    ]


def test_skipped_functions_are_listed_with_reasons(page, sandbox):
    sandbox.preloaded("true", env={"PROBE_FUNCS": "*@*"})
    skipped = sandbox.report()["skipped"]
    page.open(shop.export(sandbox, "html"))
    page.find("#skipped-search").send_keys(skipped[-1]["name"])
    assert skipped[-1]["reason"] in [row["Reason"] for row in page.rows("#skipped-table")]


def test_names_stay_text_and_nothing_is_fetched(page, sandbox, shop_report):
    page.click("#function-table .code", shop.MARKUP_NAME)
    assert page.find("#function-name").text == shop.MARKUP_NAME
    page.click_frame("clerk")
    page.click_frame(shop.MARKUP_NAME)
    assert page.texts("img, b") == []
    assert page.driver.execute_script("return window.hacked") is None
    fetched = [url for url in page.requests() if not url.startswith("data:")]
    assert fetched == [(sandbox.folder / "report.html").as_uri()]
    assert "default-src 'none'" in page.find("meta[http-equiv]").get_attribute("content")


def test_the_theme_follows_the_system_and_the_button(page, shop_report):
    def is_dark():
        color = page.find("body").value_of_css_property("background-color")
        return int(re.search(r"\d+", color)[0]) < 128

    for scheme in ("dark", "light"):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        page.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        wait_until(page.driver, lambda: is_dark() == (scheme == "dark"))
    page.click("header button", "Dark theme")
    assert is_dark()


def give_each_call_the_same_width(path):
    """A preempted call is thousands of times as wide as its siblings, which would leave it to the
    machine's load which frames of a flame graph are grouped."""
    start = '<script type="application/json" id="detail-data">'
    before, rest = path.read_text().split(start)
    data, after = rest.split("</script>", 1)
    details = json.loads(data)
    parent, width = 0, 2
    for context in details["contexts"]:
        context[width] = 1000
    for context in reversed(details["contexts"]):
        if context[parent]:
            details["contexts"][context[parent] - 1][width] += context[width]
    data = json.dumps(details).replace("<", "\\u003c")
    path.write_text(f"{before}{start}{data}</script>{after}")


def test_a_large_profile_builds_only_what_is_in_view(page, sandbox, build):
    """40,000 functions that each call two more fill the call tree."""
    count = 40_000

    def function(name, callees=()):
        calls = "".join(f"call {callee}\n" for callee in callees)
        work = "mov $2000, %eax\n1: dec %eax\njnz 1b\n"  # so that times are not mere noise
        body = f"sub $8, %rsp\n{work}{calls}add $8, %rsp\nxor %eax, %eax\nret"
        return f".type {name}, @function\n{name}:\n{body}\n.size {name}, . - {name}\n"

    names = [f"step{number:05}" for number in range(count)]
    source = sandbox.folder / "wide.s"
    source.write_text(
        '.section .note.GNU-stack, "", @progbits\n.text\n.globl main\n'
        + "".join([function("left"), function("right"), function("main", names)])
        + "".join(function(name, ["left", "right"]) for name in names)
    )
    settings = {
        "PROBE_FUNCS": "main,left,right,step*",
        "PROBE_TIMING": "all",
        "PROBE_REPORT": "none",
    }
    assert sandbox.preloaded(build(source), env=settings).status == 0
    path = shop.export(sandbox, "html")
    page.open(path)
    assert len(page.texts("body *:not(script)")) < 15_000
    assert page.driver.execute_script("return details.contexts.length") > 100_000
    assert page.find("#function-count").text == "40,003"

    page.click("#function-table .head button", "Function")
    page.find("#function-table").send_keys(END_KEY)
    assert page.find("#function-name").text == page.names()[-1] == names[-1]
    page.find("#function-search").send_keys("step1234")
    assert page.names() == names[12340:12350]

    # Groups of narrow frames open until single functions show.
    def steps_shown():
        return sum(name.startswith("step") for name, _ in page.frames())

    give_each_call_the_same_width(path)
    page.open(path)
    for _ in range(5):
        groups = [(size, name) for name, size in page.frames() if "more]" in name and size < 0.999]
        if groups and steps_shown() < 100:
            page.click_frame(max(groups)[1])
    assert steps_shown() >= 100
    assert len(page.texts("body *:not(script)")) < 15_000


def test_transactions_are_shown_with_the_slowest_against_the_median(page, sandbox, build):
    env = {"PROBE_TXN": "t<b=begin[key=arg1][by=arg2]>middle>end"}
    own = sandbox.preloaded(build("transactions/flows.c", flags=["-g"]), "timed", env=env).measured
    first, second = own["first_p50_ns"], own["second_p50_ns"]
    page.open(shop.export(sandbox, "html"))
    rows = page.rows("#transaction-table")
    assert [row["Transaction"] for row in rows] == ["t<b [0]", "begin > middle", "middle > end"]
    assert [nanoseconds(row["p50"]) for row in rows] == pytest.approx([first + second, first, second], rel=0.02)
    in_text = text_table(sandbox, "--view", "transactions")
    assert [as_in_text({title: row[title] for title in row if title != "Incomplete"}) for row in rows] == in_text
    assert page.rows("#slow-transaction-table")[0]["Key"] == "700"
    assert page.texts("#slow-timeline .worst .code") == ["middle > end"]
    assert not page.find("#functions").is_displayed()
    page.click("#transaction-table .body .code", "begin > middle")
    assert page.find("#transaction-name").text == "t<b [0]: begin > middle"
    assert page.find("#transaction-charts canvas").is_displayed()


def test_counters_have_a_value_or_a_reason(page, sandbox, build):
    env = {"PROBE_COUNTERS": "page-faults,cs:u", "PROBE_FUNCS": "touch"}
    sandbox.preloaded(build("counters/calls.c"), "family", env=env)
    page.open(shop.export(sandbox, "html"))
    total = sandbox.report()["counters"][0]["value"]
    assert page.texts("#program-counters .number") == [f"{total:,}", "<not supported>"]
    (row,) = page.rows("#function-counter-table")
    assert (row["Function"], row["Counter"], row["p50"]) == ("touch", "page-faults", "100")
    assert len(page.rows("#thread-counter-table")) == 3
    assert "page-faults" in page.find("#slow-values").text


@pytest.mark.parametrize("event, title", [("page-faults", "Events"), ("cpu-clock", "CPU time")])
@test_sampling.pytestmark
def test_a_sampled_run_shows_its_functions_and_lines(page, sandbox, build, event, title):
    program = build(test_sampling.SOURCE, flags=["-g"])
    is_clock = event == "cpu-clock"
    flags = ["-e", event, "--format", "html", "-o", "out.html"]
    assert sandbox.probe("sample", *flags, "--", program, "exec" if is_clock else 2000).status == 0
    page.open(sandbox.folder / "out.html")
    name = "after_exec" if is_clock else "touch_pages"
    function, line = (page.rows(f"#sampled-{kind}-table")[0] for kind in ("function", "line"))
    assert function["Function"].startswith(name)
    assert line["Line"].startswith("shares.c:") and line["Line"].endswith(name)
    assert re.fullmatch(r"~[\d.]+ ms" if is_clock else "2,000", function[title])
    assert not page.find("#functions").is_displayed() and not page.find("#flame").is_displayed()
    assert "Calls" not in page.texts("#totals dt")
