"""Fixtures of the end-to-end tests."""

import itertools
import os
import resource

import pytest

pytest.register_assert_rewrite("harness")

from harness import SETTINGS, THOROUGH, TOOLCHAINS, Builder, Sandbox  # noqa: E402 (after the above)


def pytest_configure(config):
    config.addinivalue_line("markers", "costly: each toolchain gets one setting, unless THOROUGH")


def pytest_collection_modifyitems(items):
    pairs = set(zip(TOOLCHAINS, itertools.cycle(SETTINGS)))
    items[:] = [
        item
        for item in items
        if THOROUGH
        or not item.get_closest_marker("costly")
        or (item.callspec.params["toolchain"], item.callspec.params["setting"]) in pairs
    ]


@pytest.fixture(scope="session", autouse=True)
def no_core_dumps():
    """Several programs crash on purpose."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory):
    """One folder for the whole pytest run; an xdist worker's own folder lies inside it."""
    base = tmp_path_factory.getbasetemp()
    return base.parent if "PYTEST_XDIST_WORKER" in os.environ else base


@pytest.fixture(scope="session")
def build(shared_folder):
    return Builder(shared_folder / "programs")


@pytest.fixture
def sandbox(tmp_path, shared_folder):
    return Sandbox(tmp_path, shared_folder / "cache")


@pytest.fixture(params=TOOLCHAINS, ids=str)
def toolchain(request):
    """Repeats a test for gcc and clang at -O0 and -O2."""
    return request.param


@pytest.fixture(params=SETTINGS)
def setting(request):
    """Repeats a test by default, with every call timed, and with libc probed too."""
    return dict(SETTINGS[request.param])
