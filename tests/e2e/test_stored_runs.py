"""Runs of every format open whole. Reports may gain fields, and lose or change no figure."""

import json
import os
import shutil

import pytest
import timelines
from harness import REPO
from stored_runs import FIXTURES, Reader, profile_versions, with_program

STORED = sorted(FIXTURES.glob("format-*/*.tar.xz"))
KILLED_WITH_STACKS = [path for path in STORED if path.name in ("killed.tar.xz", "killed-counters.tar.xz")]
MESSAGES = ("reason", "note")
ROUNDING_NS = 2


def differences(found, stored, place=()):
    """Yields the place and both values of each stored figure that is not found."""
    key = place[-1] if place else None
    if key == "warnings":
        if len(found) < len(stored):
            yield place, found, stored
    elif key in MESSAGES:
        if bool(found) != bool(stored):
            yield place, found, stored
    elif isinstance(stored, dict) and isinstance(found, dict):
        for name, value in stored.items():
            yield from differences(found.get(name, "(missing)"), value, (*place, name))
    elif isinstance(stored, list) and isinstance(found, list) and len(found) == len(stored):
        for index, value in enumerate(stored):
            yield from differences(found[index], value, (*place, index))
    elif found != stored:
        yield place, found, stored


def assert_as_pinned(sandbox, found, stored):
    """In a run of several programs, each one's `at_ns` may count from another moment."""
    programs = len(profile_versions(sandbox.folder / "run"))
    wrong, offsets = [], []
    for place, now, then in differences(found, stored):
        if programs == 1 or place[-1] != "at_ns":
            wrong.append((place, now, then))
        elif not any(abs(now - then - offset) <= ROUNDING_NS for offset in offsets):
            offsets.append(now - then)
    assert wrong == []
    assert len(offsets) < programs, "the first program's start is the run's"


def unpack(sandbox, archive):
    shutil.unpack_archive(archive, sandbox.folder)
    return json.loads((sandbox.folder / "pinned.json").read_text())


def each(archives):
    names = [f"{path.parent.name}/{path.name.removesuffix('.tar.xz')}" for path in archives]
    return pytest.mark.parametrize("archive", archives, ids=names)


@pytest.fixture(scope="module")
def read_slices(tmp_path_factory):
    with timelines.reader("protobuf", tmp_path_factory.mktemp("reader")) as read:
        yield read


@pytest.fixture(params=["writable", "read-only"])
def open_run(request, sandbox):
    """Gives the reader of an archive's run, and what is pinned for it."""

    def open_archive(archive):
        pinned, wrapper, run = unpack(sandbox, archive), [], sandbox.folder / "run"
        if request.param == "read-only":
            assert sandbox.run("chmod", "-R", "a-w", run).status == 0
            if os.geteuid() == 0:
                wrapper = ["setpriv", "--bounding-set=-dac_override,-fowner"]
            assert "Permission denied" in sandbox.run(*wrapper, "touch", run / "new").stderr
        return Reader(sandbox, wrapper), pinned

    yield open_archive
    sandbox.run("chmod", "-R", "u+w", "run")


def test_what_an_old_run_did_not_measure_is_null(sandbox):
    unpack(sandbox, FIXTURES / "format-1" / "counted.tar.xz")
    modules = sandbox.report(sandbox.folder / "run")["modules"]
    assert {(row["code_bytes"], row["known_code_bytes"]) for row in modules} == {(None, None)}


def test_each_released_format_is_stored(sandbox):
    """Only a format that the changelog has under no release yet may lack its runs."""
    sandbox.preloaded("true", env={"PROBE_RUN": "run"})
    (version,) = profile_versions(sandbox.out / "run")
    _, latest, *released = (REPO / "CHANGELOG.md").read_text().split("\n## ")
    is_unreleased = latest.startswith("Unreleased") and f"format {version}" not in "".join(released)
    for number in range(1, version + (not is_unreleased)):
        archives = [path for path in STORED if path.parent.name == f"format-{number}"]
        assert archives, "pin it with tests/fixtures/record"
        unpack(sandbox, archives[0])
        assert set(profile_versions(sandbox.folder / "run")) == {number}
        shutil.rmtree(sandbox.folder / "run")


@each(STORED)
def test_its_figures_are_as_they_were(sandbox, open_run, read_slices, archive):
    reader, pinned = open_run(archive)
    assert_as_pinned(sandbox, reader.figures(), pinned["figures"])
    if "timeline" in pinned:
        assert_as_pinned(sandbox, reader.timeline(read_slices), pinned["timeline"])


@each(KILLED_WITH_STACKS)
def test_its_copied_stacks_are_named_from_the_programs_file(sandbox, archive):
    pinned = unpack(sandbox, archive)["with_program"]
    assert any("serve_orders" in call["stack"] for row in pinned["functions"] for call in row["slowest"])
    wrapper = with_program(sandbox.folder / "program")
    if sandbox.run(*wrapper, "true").status != 0:
        pytest.skip("needs a mount namespace")
    assert_as_pinned(sandbox, Reader(sandbox, wrapper).view("functions"), pinned)
