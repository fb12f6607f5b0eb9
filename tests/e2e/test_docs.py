"""The manual's commands work, and its lists and links are complete."""

import re

import pytest
from harness import BUILD, REPO

PAGES = [REPO / "README.md", REPO / "samples" / "README.md", *sorted((REPO / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(REPO)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), anchor


def test_the_readme_lists_every_page():
    readme = (REPO / "README.md").read_text()
    assert [page.name for page in PAGES[2:] if f"(docs/{page.name})" not in readme] == []


def test_the_reference_has_every_command_and_variable(sandbox):
    reference = (REPO / "docs" / "reference.md").read_text()
    commands = re.findall(r"^  (\w+) ", sandbox.probe("--help").stdout, re.MULTILINE)
    assert set(commands) == set(re.findall(r"`probe ([a-z]+)", reference))
    variables = re.findall(r"PROBE_\w+", sandbox.probe("run", "--help").stdout)
    assert set(variables) == set(re.findall(r"^\| `(PROBE_\w+)` \|", reference, re.MULTILINE))


def test_the_guide_can_be_followed(sandbox):
    (sandbox.folder / "samples").symlink_to(REPO / "samples")
    installed = {"PATH": f"{BUILD}:{sandbox.environment['PATH']}", "LD_LIBRARY_PATH": BUILD}
    commands = re.findall(r"^    (\S.*)", (REPO / "docs" / "guide.md").read_text(), re.MULTILINE)
    assert len(commands) > 8
    for command in commands:
        result = sandbox.run("sh", "-c", command, env=installed)
        assert (result.status, result.diagnostics) == (0, []), command
        if "probe run" in command or "LD_PRELOAD" in command:
            assert "functions probed" in result.stderr or "function probed" in result.stderr
        elif output := re.search(r"-o (\S+)", command):
            assert (sandbox.folder / output[1]).stat().st_size > 10_000
        else:
            assert re.search("sqlite3_|@lua5.4|count:", result.stdout), command
