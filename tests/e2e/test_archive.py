"""A finished run is a small archive, whole or refused, and becoming one loses nothing."""

import os
import re
import resource
import shutil
import signal
import struct
from collections import Counter

import archives
import pytest
import stock
from harness import BUILD, LIBPROBE, PROBE
from steering import wait_until
from stored_runs import FIXTURES, Reader

FLOWS = "transactions/flows.c"
EVERYTHING = {
    "PROBE_RUN": "run",
    "PROBE_FUNCS": "*,middle",
    "PROBE_ARGS": "begin(arg1)",
    "PROBE_TXN": "job=begin[key=arg1]>middle[key=arg1][by=arg2]>end[key=arg1]",
    "PROBE_COUNTERS": "page-faults",
    "PROBE_TRACE": "all",
}
NOBODY = 65534


@pytest.fixture
def killed(build, sandbox):
    """The journal of a killed run, which is the folder `run` of the sandbox."""
    env = {**EVERYTHING, "PROBE_OUT": sandbox.folder, "KILLED": 1}
    assert sandbox.preloaded(build(FLOWS), "pipeline", env=env).status == -signal.SIGKILL
    (journal,) = sandbox.folder.glob("run/*.probe")
    assert not archives.is_archive(journal)
    return journal


def read_in_place(sandbox):
    """The figures of `run`, read with no right to write to it."""
    wrapper = ["setpriv", "--bounding-set=-dac_override,-fowner"] if os.geteuid() == 0 else []
    assert sandbox.run("chmod", "-R", "a-w", "run").status == 0
    try:
        return Reader(sandbox, wrapper).figures()
    finally:
        sandbox.run("chmod", "-R", "u+w", "run")


def test_the_schema_alone_reads_the_counts_and_the_trace(build, sandbox):
    sandbox.preloaded(build(FLOWS), "pipeline", env=EVERYTHING)
    (path,) = sandbox.out.glob("run/*.probe")
    items, names, calls, traced = archives.items(path), {}, Counter(), Counter()
    for catalog in archives.of_kind(items, "Catalog"):
        names.update(enumerate(catalog.symbols.decode().split("\0")[:-1], catalog.first_id))
    blocks = {offset: content for offset, _, content in archives.blocks(path)}
    for thread in archives.of_kind(items, "Thread"):
        calls.update({names[row.id]: row.calls for row in thread.functions})
        for chunk in thread.trace:
            traced.update(traced_functions(blocks.get(chunk.offset, chunk.calls)))
    assert +calls == {row["name"]: row["calls"] for row in sandbox.report()["functions"]}
    assert {names[id]: count for id, count in traced.items() if id} == +calls
    assert items[0].machine.architecture == os.uname().machine and calls["middle"] == 3000


def traced_functions(chunk):
    widths = [(0, 1, 2, 3), (1, 2, 3, 8), (1, 2, 3, 8), (0, 1, 3, 8)]
    at = key = 0
    while at < len(chunk):
        sizes = [choices[chunk[at] >> 2 * field & 3] for field, choices in enumerate(widths)]
        key = int.from_bytes(chunk[at + 1 :][: sizes[0]], "little") if sizes[0] else key
        at += 1 + sum(sizes)
        if key & 4:
            known, text_size = struct.unpack_from("<B3xI", chunk, at)
            at += 8 + 8 * known.bit_count() + text_size
        yield key >> 3


def test_no_byte_can_change_unnoticed(build, sandbox):
    sandbox.preloaded(build(FLOWS), "routes", env={"PROBE_FUNCS": "none", "AMOUNT": 2})
    (path,) = sandbox.out.glob("*/*.probe")
    whole = path.read_bytes()
    flipped = (whole[:at] + bytes([whole[at] ^ 1 << at % 8]) + whole[at + 1 :] for at in range(len(whole)))
    as_format_1 = whole[:8] + b"\1" + whole[9:]
    for damaged in (*flipped, *(whole[:size] for size in range(0, len(whole), 7)), whole + b"\0", as_format_1):
        path.write_bytes(damaged)
        result = sandbox.probe("report")
        assert (result.status, result.stdout) == (2, "")
        assert re.search(r"\.probe: .*(damaged|newer|not a libprobe)", result.diagnostics[0])


def test_a_killed_run_reads_the_same_before_and_after_it_is_archived(sandbox, killed):
    before = read_in_place(sandbox)
    assert not archives.is_archive(killed)
    assert Reader(sandbox).figures() == before
    assert archives.is_archive(killed) and read_in_place(sandbox) == before


@pytest.mark.parametrize("call", ["write", "fdatasync", "close", "renameat"])
def test_a_kill_at_any_step_of_archiving_loses_nothing(sandbox, killed, call):
    saved = sandbox.folder / "saved"
    os.link(killed, saved)
    expected = read_in_place(sandbox)["views"]["tree"]
    for turn in range(1, 1000):
        injection = f"inject={call}:signal=KILL:when={turn}"
        status = sandbox.run("strace", "-o", "/dev/null", "-e", injection, PROBE, "report", "run").status
        was_archived = archives.is_archive(killed)
        assert Reader(sandbox).view("tree") == expected
        assert not list(killed.parent.glob(".draft*"))
        if was_archived:
            break
        assert status == -signal.SIGKILL
        killed.unlink()
        os.link(saved, killed)
    assert turn > 1


@pytest.mark.parametrize("room", [0, 100, 5000])
def test_without_room_for_the_archive_the_journal_stays_and_is_read(sandbox, killed, room):
    expected = read_in_place(sandbox)["views"]["tree"]

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    result = sandbox.probe("report", "run", preexec_fn=limit)
    assert (result.status, result.stderr) == (0, "") and "middle" in result.stdout
    assert not archives.is_archive(killed) and not list(killed.parent.glob(".draft*"))
    assert Reader(sandbox).view("tree") == expected


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can read another user's run")
def test_a_run_that_root_reads_stays_its_owners(sandbox, killed):
    os.chown(killed, NOBODY, NOBODY)
    killed.chmod(0o640)
    sandbox.report("run")
    status = killed.stat()
    assert archives.is_archive(killed)
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (NOBODY, NOBODY, 0o640)


def test_a_finished_run_of_format_1_is_left_as_it_is(sandbox):
    shutil.unpack_archive(FIXTURES / "format-1" / "fibers.tar.xz", sandbox.folder)
    before = {path: path.read_bytes() for path in sandbox.folder.glob("run/*")}
    sandbox.report("run")
    assert {path: path.read_bytes() for path in sandbox.folder.glob("run/*")} == before


def test_a_reset_clears_the_programs_that_have_ended(build, sandbox):
    env = {"LD_PRELOAD": LIBPROBE, "PROBE_RUN": "run", "PROBE_FUNCS": "middle", "AMOUNT": 5}
    with sandbox.start("sh", "-c", '"$0" routes; exec sleep 1000', build(FLOWS), env=env) as shell:
        wait_until(lambda: len(list(sandbox.out.glob("run/*.probe"))) == 3, "it sleeps")
        assert sandbox.report().calls("middle") > 0
        assert any(map(archives.is_archive, sandbox.out.glob("run/*.probe")))
        wait_until(lambda: sandbox.probe("ctl", shell.pid, "reset").status == 0, "it is reset")
        report = sandbox.report()
    assert report.calls("middle") == 0 and "flows" in [each["command"] for each in report["processes"]]


@pytest.mark.parametrize(
    "command",
    [stock.sqlite(stock.INPUTS / "mixed.sql"), stock.lua(1_500_000)],
    ids=["sqlite3", "lua"],
)
def test_a_default_profile_of_a_stock_program_is_small(sandbox, command):
    assert sandbox.preloaded(*command).status == 0
    assert sum(path.stat().st_size for path in sandbox.out.glob("*/*.probe")) <= 200_000


def test_reading_keeps_no_state_outside_its_arguments(sandbox):
    listing = sandbox.run("objdump", "--syms", *BUILD.glob("liboffline.a.p/*.o")).stdout
    files = re.findall(r"(runtime_(?:harvest|archive|model)\w+)\.c\.o:(.*?)\n\n\n", listing, re.S)
    variables = [(name, found) for name, symbols in files for found in re.findall(r" O \.(?:bss|data)\s.*", symbols)]
    assert len(files) > 40 and variables == []
