"""Plans are kept between runs, and an entry that is stale, damaged or not the user's is not used."""
import os

import cached_plans
import orchard
import pytest
from orchard import program_fixture  # noqa: F401
from steering import skip_if_yama_forbids, started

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


def module_field(part, index, field, value):
    """Sets a field of an item in a part of the program's image."""
    return lambda plan: plan.set(plan.item(part, index) + field, value)


def header_field(name, value):
    return lambda plan: plan.set(plan.image + cached_plans.IMAGE[name], value)


def catalog_field(offset, value):
    return module_field("catalog", 0, offset, value)


def change_build_id(plan):
    catalog = plan.item("catalog", 0)
    plan.data[catalog + plan.get(catalog + 28)] ^= 1


def unterminate_catalog(plan):
    plan.data[plan.item("catalog", plan.count("catalog") - 1)] = ord("x")


FAR = 0x7FFF_FF00
FORGERY = {
    "message-type": lambda plan: plan.set(plan.reply, 0),
    "message-tag": lambda plan: plan.set(plan.reply + 4, 1),
    "message-size": lambda plan: plan.set(plan.reply + 8, FAR),
    "no-end": lambda plan: plan.set(len(plan.data) - 16, 4),
    "next-id": lambda plan: plan.set(len(plan.data) - 12, 1),
    "origin": header_field("origin", 4096),
    "span": header_field("span", FAR),
    "unwind-index": header_field("unwind_index", FAR),
    "slot-index": header_field("slot_unwind_index", FAR),
    "rows": header_field("rows", FAR),
    "catalog-offset": header_field("catalog", FAR),
    "checks-offset": header_field("checks", FAR),
    "segments-offset": header_field("segments", FAR),
    "build-id": change_build_id,
    "catalog-link": catalog_field(0, 4096),
    "catalog-first-id": catalog_field(36, 1000),
    "catalog-entries": catalog_field(40, FAR),
    "catalog-name": catalog_field(52, FAR),
    "catalog-values": catalog_field(60, FAR),
    "catalog-end": unterminate_catalog,
    "fixup": module_field("fixups", 0, 0, FAR),
    "patch-in-headers": module_field("patches", 0, 0, 0),
    "patch-outside": module_field("patches", 0, 0, FAR),
    "patch-target": module_field("patches", 0, 4, FAR),
    "patch-group": module_field("patches", 0, 8, FAR),
    "patch-length": module_field("patches", 0, 12, 200 << 8),
    "patch-kind": module_field("patches", 0, 12, 5 << 8 | 99),
    "semaphore-in-code": module_field("patches", 0, 12, 4),
    "range-size": module_field("ranges", 0, 4, FAR),
    "range-function": module_field("ranges", 0, 8, FAR),
    "check-group": module_field("checks", 0, 0, FAR),
    "segment-size": module_field("segments", 0, 4, FAR),
    "segment-protection": module_field("segments", 0, 8, 0),
    "export-id": lambda plan: plan.set(plan.first_export(), 1000),
    "export-address": lambda plan: plan.set(plan.first_export() + 4, FAR),
}


def test_an_entry_that_is_wrong_under_right_checksums_is_made_again(sandbox, program, entry):
    original = entry.read_bytes()
    assert cached_plans.Entry(original).sealed() == original
    for name, forge in FORGERY.items():
        plan = cached_plans.Entry(original)
        forge(plan)
        entry.write_bytes(plan.sealed())
        assert is_replaced_by_a_run(sandbox, program, entry), name


def test_damaged_stubs_are_noticed_by_the_fingerprint(sandbox, program, entry):
    plan = cached_plans.Entry(entry.read_bytes())
    first_stub = plan.item("arena", plan.get(plan.item("patches", 0) + 4))
    plan.set(first_stub, 0xCCCCCCCC)
    entry.write_bytes(plan.sealed(with_fingerprints=False))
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


def test_with_the_cache_off_no_entry_is_read(sandbox, program, entry):
    os.utime(entry, (1, 1))
    assert run(sandbox, program, PROBE_CACHE="off") == CALLS
    assert (entry.stat().st_atime, entry.stat().st_mtime) == (1, 1)


@pytest.mark.parametrize("state", ["on", "off"])
def test_children_and_loaded_libraries_follow_the_flag(sandbox, program, cache, state):
    result = sandbox.probe("run", "--cache", state, "--", "sh", "-c", f"{program} ./libpress.so; true")
    assert (result.status, result.diagnostics) == (0, [])
    assert orchard.known_counts(sandbox.report()) == {**CALLS, **orchard.IN_PLUGIN}
    assert cache.parent.exists() == (state == "on")


@pytest.mark.parametrize("state", ["on", "off"])
def test_ctl_follows_the_setting_of_the_process(sandbox, build, cache, state):
    with started(sandbox, build("steering/puppet.c"), PROBE_FUNCS="alpha", PROBE_CACHE=state) as target:
        for action in (["add", "beta"], ["pause"], ["resume"]):
            target.ctl(*action)
        target.do("beta 3")
        target.end()
    assert sandbox.report().calls("beta") == 3
    assert cache.exists() == (state == "on")


def test_ctl_follows_its_own_setting_too(sandbox, build, cache):
    with started(sandbox, build("steering/puppet.c"), PROBE_FUNCS="alpha") as target:
        before = set(cache.iterdir())
        sandbox.environment["PROBE_CACHE"] = "off"
        target.ctl("add", "beta")
        assert set(cache.iterdir()) == before


@pytest.mark.parametrize("state", ["on", "off"])
def test_attach_follows_the_flag(sandbox, build, cache, state):
    with started(sandbox, build("steering/puppet.c"), preload=False) as target:
        result = sandbox.probe("attach", target.pid, "--cache", state, "--duration", "0.05")
        skip_if_yama_forbids(result)
        assert result.status == 0, result.stderr
    assert cache.exists() == (state == "on")


def test_plans_for_a_live_process_pass_their_check(sandbox, build, cache):
    def entries_after_steering():
        with started(sandbox, build("steering/puppet.c"), PROBE_FUNCS="alpha") as target:
            for action in (["add", "*@*"], ["remove", "alpha"], ["pause"]):
                target.ctl(*action)
        return {path.name: path.stat().st_ino for path in cache.iterdir()}

    assert entries_after_steering() == entries_after_steering()
