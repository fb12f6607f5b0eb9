"""Plans are kept between runs, and an entry that is stale, damaged or not the user's is not used."""
import os

import orchard
import pytest
from orchard import program_fixture  # noqa: F401

MEGABYTE = 1 << 20
NOBODY = 65534
CALLS = {**orchard.IN_PROGRAM, **orchard.IN_LIBRARY}


@pytest.fixture
def cache(sandbox):
    del sandbox.environment["XDG_CACHE_HOME"]
    return sandbox.folder / ".cache" / "libprobe"


@pytest.fixture
def entry(sandbox, program, cache):
    assert run(sandbox, program) == CALLS
    (only,) = cache.iterdir()
    return only


def run(sandbox, program, **env):
    result = sandbox.preloaded(program, env=env)
    assert (result.status, result.stdout, result.diagnostics) == (0, orchard.OUTPUT, [])
    return orchard.known_counts(sandbox.report())


def is_replaced_by_a_run(sandbox, program, entry):
    before = entry.lstat().st_ino
    assert run(sandbox, program) == CALLS
    return entry.lstat().st_ino != before


def give_away(path):
    if os.geteuid() != 0:
        pytest.skip("only root can give a file away")
    os.chown(path, NOBODY, NOBODY)


def test_a_second_run_uses_the_private_entry_of_the_first(sandbox, program, entry):
    assert not is_replaced_by_a_run(sandbox, program, entry)
    assert list(entry.parent.iterdir()) == [entry]
    assert entry.stat().st_mode & 0o077 == entry.parent.stat().st_mode & 0o077 == 0


def test_other_settings_get_plans_of_their_own(sandbox, program, entry):
    assert run(sandbox, program, PROBE_FUNCS="pear") == orchard.only("pear")
    assert run(sandbox, program, PROBE_TIMING="count") == CALLS
    assert sandbox.report().row("pear")["timed"] == 0
    assert not is_replaced_by_a_run(sandbox, program, entry)


@pytest.mark.parametrize("file, calls", [("orchard", 14), ("libbasket.so", 30)])
def test_a_change_that_keeps_size_date_and_build_id_is_noticed(sandbox, program, entry, file, calls):
    path = sandbox.folder / file
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b"weigh\0", b"scale\0"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    run(sandbox, program)
    assert sandbox.report().calls("scale", file) == calls


def test_a_debug_file_that_arrives_later_is_noticed(sandbox, program, cache):
    for arguments in (["--only-keep-debug", program, "orchard.debug"],
                      ["--strip-all", "--add-gnu-debuglink=orchard.debug", program]):
        assert sandbox.run("objcopy", *arguments).status == 0
    hidden = (sandbox.folder / "orchard.debug").rename(sandbox.folder / "hidden")
    assert run(sandbox, program) == orchard.IN_LIBRARY
    hidden.rename(sandbox.folder / "orchard.debug")
    assert run(sandbox, program) == CALLS


def flip(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1:]


DAMAGE = {
    "empty": lambda data: b"",
    "cut": lambda data: data[:-1],
    "zeroed": lambda data: bytes(len(data)),
    "size": lambda data: flip(data, 3),
    "key": lambda data: flip(data, 40),
    "middle": lambda data: flip(data, len(data) // 2),
    "end": lambda data: flip(data, len(data) - 1),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_made_again(sandbox, program, entry, damage):
    entry.write_bytes(DAMAGE[damage](entry.read_bytes()))
    assert is_replaced_by_a_run(sandbox, program, entry)


def make_link(path):
    path.symlink_to(path.rename(path.parent.parent / "elsewhere"))


EXPOSURES = pytest.mark.parametrize(
    "expose", [give_away, make_link, lambda path: path.chmod(0o770)],
    ids=["foreign", "link", "group-writable"])


@EXPOSURES
def test_an_entry_that_others_control_is_made_again(sandbox, program, entry, expose):
    expose(entry)
    assert is_replaced_by_a_run(sandbox, program, entry)


@EXPOSURES
def test_a_folder_that_others_control_is_left_alone(sandbox, program, entry, expose):
    expose(entry.parent)
    os.utime(entry, (1, 1))
    assert not is_replaced_by_a_run(sandbox, program, entry)
    assert entry.stat().st_atime == 1, "the entry was used"


def test_the_least_recently_used_entries_go_at_the_size_limit(sandbox, program, entry):
    others = [entry.with_name(f"{age:08}.plan") for age in range(4)]
    for age, other in enumerate(others):
        other.touch()
        os.truncate(other, 100 * MEGABYTE)
        os.utime(other, (100 - age, 1))
    os.utime(entry, (1, 1))
    assert not is_replaced_by_a_run(sandbox, program, entry)
    run(sandbox, program, PROBE_FUNCS="pear")
    assert [path.exists() for path in (entry, *others)] == [True, True, True, False, False]


@pytest.mark.parametrize("home", ["", "relative", "/dev/null"])
def test_without_a_cache_folder_the_run_is_the_same(sandbox, program, cache, home):
    before = set(sandbox.folder.iterdir())
    assert run(sandbox, program, HOME=home) == CALLS
    assert set(sandbox.folder.iterdir()) - before == {sandbox.out}
