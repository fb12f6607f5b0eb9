"""The least kernel is enough, and an older one gets a message. Both are simulated by seccomp."""

import pytest
from harness import LIBPROBE, PROBE
from steering import patched_files, started

FAMILY = "processes/family.c"
PUPPET = "steering/puppet.c"


@pytest.fixture
def on_linux(build, sandbox):
    return lambda *words, **more: sandbox.run(build("nothing_lost/old_kernel.c"), *words, **more)


@pytest.mark.parametrize(
    "source, scenario",
    [(FAMILY, "raw_fork"), (FAMILY, "exec"), ("threads/lifetimes.c", "contending")],
)
def test_the_least_kernel_gets_exact_counts(build, sandbox, on_linux, setting, source, scenario):
    probed = on_linux("4.14", PROBE, "run", "--", build(source), scenario, env=setting)
    assert (probed.status, probed.diagnostics) == (0, [])
    assert probed.stdout == sandbox.run(build(source), scenario).stdout
    sandbox.report().assert_counts(probed.calls)


def test_an_older_kernel_runs_the_program_unprobed_and_is_told_why(build, sandbox, on_linux):
    probed = on_linux("4.13", "env", f"LD_PRELOAD={LIBPROBE}", build(FAMILY), "raw_fork")
    assert (probed.status, probed.stdout) == (0, sandbox.run(build(FAMILY), "raw_fork").stdout)
    [message] = probed.diagnostics
    assert "Linux 4.14" in message
    assert not sandbox.out.exists()


def test_attach_leaves_the_process_alone_on_an_older_kernel(build, sandbox, on_linux):
    with started(sandbox, build(PUPPET), preload=False) as target:
        result = on_linux("4.13", PROBE, "attach", target.pid, "--duration", 0.01)
        assert result.status == 2 and "Linux 4.14" in result.stderr
        assert not patched_files(target.pid)


def test_top_names_the_kernel_that_it_needs(build, sandbox, on_linux):
    with started(sandbox, build(PUPPET)) as target:
        result = on_linux("4.14", PROBE, "top", target.pid)
        assert result.status == 2 and "Linux 5.3" in result.stderr
