"""Under any limit, namespace, filter or privilege, the program behaves as it does unprobed."""

import os
import resource
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import LIBPROBE, PROBE, scenarios

SCARCE = "harmless/scarce.c"
CONFINED = "harmless/confined.c"
SPAWNER = "harmless/spawner.c"
KIB, MIB = 1 << 10, 1 << 20
NOBODY = 65534

SWEEPS = {
    "RLIMIT_NOFILE": range(4, 14),
    "RLIMIT_AS": [size * MIB for size in (5, 8, 12, 20, 64, 255, 256, 257, 300)],
    "RLIMIT_DATA": [size * MIB for size in (1, 2, 4, 16, 256)],
    "RLIMIT_STACK": [size * KIB for size in (32, 48, 64, 96, 128, 256)],
    "RLIMIT_FSIZE": [0, 1, 4 * KIB, 8 * KIB, 20 * KIB, 64 * KIB, 200 * KIB, MIB],
    "RLIMIT_CPU": [1],
    "RLIMIT_MEMLOCK": [0],
    "RLIMIT_SIGPENDING": [0],
}


def limited(name, value):
    return lambda: resource.setrlimit(getattr(resource, name), (value, value))


def assert_only_ours(probed):
    """Standard error has the program's lines and libprobe's, and no loader's or allocator's."""
    lines = [line for line in probed.stderr.splitlines() if not line.startswith("calls ")]
    assert lines == probed.diagnostics
    assert not any("allocating" in line for line in lines)


@pytest.fixture
def public_folder():
    """With copies of the library and the command that any user can run."""
    if os.geteuid() != 0:
        pytest.skip("only root can become another user")
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        for path in (LIBPROBE, PROBE):
            shutil.copy(path, name)
        yield Path(name)


@pytest.mark.parametrize("limit, value", [(name, each) for name in SWEEPS for each in SWEEPS[name]])
def test_a_limit_gives_a_whole_profile_or_a_reason(build, sandbox, limit, value):
    env = {"PLUGIN": build.plugin(), "PROBE_QUIET": "1", "XDG_CACHE_HOME": sandbox.folder}
    probed = sandbox.compare(build(SCARCE), "load", env=env, preexec_fn=limited(limit, value))
    assert_only_ours(probed)
    if not probed.diagnostics:
        sandbox.report().assert_counts(probed.calls)


@pytest.mark.parametrize("processes", range(1, 5))
def test_the_helper_needs_two_more_processes(build, sandbox, public_folder, processes):
    user = 50000 + os.getpid() % 10000  # one that has no other process
    home = public_folder / "home"
    home.mkdir()
    os.chown(home, user, user)
    env = {
        "LD_PRELOAD": public_folder / LIBPROBE.name,
        "PLUGIN": shutil.copy(build.plugin(), public_folder),
        "PROBE_QUIET": "1",
    }
    limit = ["prlimit", f"--nproc={processes}", "env", *(f"{key}={env[key]}" for key in env)]
    program = shutil.copy(build(SCARCE), public_folder)
    probed = sandbox.run(*limit, program, "load", cwd=home, user=user, group=user)
    assert (probed.status, probed.stdout.split()[0]) == (0, "loaded")
    assert_only_ours(probed)
    if processes < 3:
        assert len(probed.diagnostics) == 1 and "runs unprobed" in probed.diagnostics[0]
    else:
        sandbox.report(home / "probe.out").assert_counts(probed.calls)


@pytest.mark.parametrize("free", range(8))
def test_a_library_is_probed_however_few_descriptors_are_free(build, sandbox, free):
    env = {"PLUGIN": build.plugin(), "FREE": free}
    report = sandbox.check(build(SCARCE), "few_descriptors", env=env)
    assert not report["warnings"]
    assert ("libplugin.so" in [module["name"] for module in report["modules"]]) == (free > 0)


@pytest.mark.parametrize("size", [12 * MIB, 100 * MIB])
def test_a_program_that_needs_all_of_a_small_memory_limit_gets_it(build, sandbox, size):
    options = {"preexec_fn": limited("RLIMIT_AS", size)}
    pages = sandbox.run(build(SCARCE), "all_memory", **options).stdout
    probed = sandbox.compare(build(SCARCE), "all_memory", env={"PAGES": pages}, **options)
    assert len(probed.diagnostics) == 1 and "memory is limited" in probed.diagnostics[0]


def test_thirty_thousand_threads_are_alive_at_once(build, sandbox):
    if shutil.disk_usage(sandbox.folder).free < 4096 * MIB:
        pytest.skip("their profile needs more disk than is free")
    env = {"PROBE_TIMING": "all", "PROBE_QUIET": "1", "PROBE_REPORT": "none"}
    try:
        report = sandbox.check(build(SCARCE), "crowd", env=env, timeout=300)
    finally:
        shutil.rmtree(sandbox.out, ignore_errors=True)
    assert report.row("meet")["timed"] == 30000 and not report["warnings"]


@pytest.mark.parametrize("hard, taken", [(2048, 0), (256, 256 // 16)])
def test_counters_leave_the_program_its_descriptors(build, sandbox, hard, taken):
    command = ["prlimit", f"--nofile=256:{hard}", "env", "PROBE_COUNTERS=alignment-faults"]
    program = [build(SCARCE), "open_beside_threads"]
    native = sandbox.run(*command, *program)
    probed = sandbox.run(*command, f"LD_PRELOAD={LIBPROBE}", *program)
    if "Seccomp:\t0" not in Path("/proc/self/status").read_text():
        taken = 256 // 16
    assert probed.status == 0 and 0 <= int(native.stdout) - int(probed.stdout) <= taken


@pytest.mark.parametrize("scenario", ["pid_namespace", "pid_namespace_then_exec"])
def test_the_pids_of_a_new_namespace_are_all_the_programs(build, sandbox, scenario):
    probed = sandbox.compare(build(SCARCE), scenario, env={"PLUGIN": build.plugin()})
    assert any("namespace" in line for line in probed.diagnostics)
    assert sandbox.report().calls(f"scenario_{scenario}") == 1


def test_a_setuid_program_trusts_no_setting(build, sandbox, public_folder):
    library = public_folder / LIBPROBE.name
    flags = [f"-Wl,--no-as-needed,-rpath,{public_folder}", library]
    program = Path(shutil.copy(build(CONFINED, flags=flags), public_folder))
    program.chmod(0o4755)
    if os.statvfs(program).f_flag & os.ST_NOSUID:
        pytest.skip("the temporary folder is mounted nosuid")
    env = {"PROBE_OUT": public_folder / "made_by_root"}
    result = sandbox.run(program, "scramble", env=env, cwd=public_folder, user=NOBODY, group=NOBODY)
    assert result.status == 0 and not env["PROBE_OUT"].exists()
    assert len(result.diagnostics) == 1 and "more privileges" in result.diagnostics[0]


def test_a_library_of_another_build_is_refused(build, sandbox):
    notes = sandbox.run("readelf", "--notes", LIBPROBE).stdout
    build_id = bytes.fromhex(notes.split("Build ID:")[1].split()[0])
    library = sandbox.folder / LIBPROBE.name
    library.write_bytes(LIBPROBE.read_bytes().replace(build_id, build_id[::-1]))
    probe = shutil.copy(PROBE, sandbox.folder)
    probed = sandbox.compare(build(CONFINED), "scramble", env={"LD_PRELOAD": library})
    assert len(probed.diagnostics) == 1 and "another build" in probed.diagnostics[0]
    assert not sandbox.out.exists()
    with sandbox.start("sleep", "1000") as process:
        attached = sandbox.run(probe, "attach", process.pid)
    assert attached.status == 2 and "another build" in attached.stderr


@pytest.mark.parametrize("relro", ["-Wl,-z,relro,-z,now", "-Wl,-z,norelro"])
def test_constructors_are_counted_though_their_library_asks_to_be_first(build, sandbox, relro):
    library = build.library("harmless/early.c", name="libearly.so", flags=["-Wl,-z,initfirst", relro])
    program = build(CONFINED, flags=["-Wl,--no-as-needed", library])
    report = sandbox.check(program, "scramble")
    assert report.calls("scramble", "libearly.so") == 7 and not report["warnings"]


@pytest.mark.parametrize("attempt", range(5))
def test_a_thread_may_turn_the_tsc_off_while_others_run(build, sandbox, setting, attempt):
    probed = sandbox.compare(build(CONFINED), "forbid_rdtsc_beside_threads", env=setting)
    report = sandbox.report()
    assert "turned the TSC off" in report["warnings"][0]
    assert 30 <= report.calls("scramble") <= probed.calls["scramble"]
    assert all(0 <= (row["total_ns"] or 0) < 1e12 for row in report["functions"])


@pytest.mark.parametrize("scenario", [name for name in scenarios(CONFINED) if "child" in name])
def test_a_child_that_a_filter_keeps_from_recording_lives_and_is_missed(build, sandbox, scenario):
    sandbox.compare(build(CONFINED), scenario)
    assert any(text.startswith("1 of the programs") for text in sandbox.report()["warnings"])


KILLS_AT_ONCE = "import subprocess; child = subprocess.Popen(['sleep', '9']); child.kill(); child.wait()"


@pytest.mark.parametrize("script, missing", [
    ("echo | cat | cat; env absent; /etc/passwd; true", 0),
    ("sleep 1 >/dev/null 2>&1 &", 0),
    (f'/usr/bin/python3 -c "{KILLS_AT_ONCE}"', 0),
    ("$COMMAND --version; $COMMAND run -- true; true", 0),
    ("ulimit -n 100; /bin/true; true", 0),
    ("$STATIC scramble; $COMMAND --version; true", 1),
    ("echo \"#! $STATIC scramble\" >script; chmod +x script; ./script; true", 1),
    ("(ulimit -v 100000; /bin/true); true", 1),
])
def test_only_programs_that_could_not_record_are_missed(build, sandbox, script, missing):
    env = {"COMMAND": PROBE, "STATIC": build(CONFINED, flags=["-static"])}
    result = sandbox.probe("run", "--", "sh", "-c", script, env=env)
    assert result.status == 0
    counts = [line.split()[1] for line in result.diagnostics if "did not record" in line]
    assert counts == ([str(missing)] if missing else [])


@pytest.mark.parametrize("scenario", scenarios(SPAWNER))
def test_a_thread_that_first_starts_a_program_keeps_its_values_and_stacks(build, sandbox, scenario):
    env = {"PROBE_FUNCS": "execve", "PROBE_ARGS": "named(arg1:str)"}
    pid, tid = map(int, sandbox.preloaded(build(SPAWNER), scenario, env=env).stdout.split())
    (call,) = sandbox.report().row("named")["slowest"]
    assert (call["args"], call["pid"], call["tid"]) == (["hello"], pid, tid)
    assert call["stack"]
