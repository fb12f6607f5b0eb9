"""What tests/programs/exports/shop.c does, for the tests of the reports that show it."""

SOURCE = "exports/shop.c"
MARKUP_NAME = "</script><img src=x onerror=window.hacked=1><!--"
MARKUP_ITEM = "</script><b>quince</b>"
SERIAL = 2**53 + 1
SLOW_NS = 200_000_000
FUNCTIONS = "main,clerk,serve,weigh,fetch,give_up,*onerror*"
SETTINGS = {"PROBE_FUNCS": FUNCTIONS, "PROBE_TIMING": "all"}
ARGUMENTS = {"PROBE_ARGS": "serve(arg1, arg2:str, arg3)"}


def calls_by_stack(orders=20):
    stacks = {
        ("main", "serve", "fetch"): 1,
        ("main", "give_up"): 1,
        ("main", "give_up", "weigh"): 1,
    }
    for top in ("main", "clerk"):
        stacks[(top,)] = 1
        stacks[top, "serve"] = orders
        stacks[top, "serve", "weigh"] = 2 * orders
        stacks[top, "serve", MARKUP_NAME] = orders
    return stacks


def record(sandbox, build, *arguments, **settings):
    """Runs it, and returns the JSON report."""
    result = sandbox.preloaded(
        build(SOURCE, flags=["-g"]), *arguments, env={**SETTINGS, **settings}
    )
    assert result.status == 0, result.stderr
    return sandbox.report()


def export(sandbox, format):
    """Writes the latest run in that format, and returns the file."""
    path = sandbox.folder / f"report.{format}"
    result = sandbox.probe("report", "--format", format, "-o", path)
    assert (result.status, result.stderr) == (0, "")
    return path
