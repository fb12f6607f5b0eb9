"""The program that the tests of selectors, the command and bad input share."""
import shutil

import pytest

OUTPUT = "picked\n"

# Calls of each (function, module), when the plugin is not loaded.
IN_PROGRAM = {("apple_red", "orchard"): 11, ("apple_green", "orchard"): 12,
              ("pear", "orchard"): 13, ("weigh", "orchard"): 14}
IN_LIBRARY = {("basket_fill", "libbasket.so"): 15, ("weigh", "libbasket.so"): 30}
IN_LIBC = {("a64l", "libc.so.6"): 17}
IN_PLUGIN = {("press_juice", "libpress.so"): 18}
ALL = {**IN_PROGRAM, **IN_LIBRARY, **IN_LIBC, **IN_PLUGIN}


def install(build, folder, flags=()):
    """Puts copies of the program and its libraries, free to be changed, in the folder."""
    libraries = [build(f"selectors/{name}.c", flags=["-shared", "-fPIC"], name=f"lib{name}.so")
                 for name in ("basket", "press")]
    program = build("selectors/orchard.c",
                    flags=[*flags, f"-L{libraries[0].parent}", "-lbasket", "-Wl,-rpath,$ORIGIN"])
    for binary in (program, *libraries):
        shutil.copy(binary, folder)
    return folder / program.name


@pytest.fixture(name="program")
def program_fixture(build, sandbox):
    return install(build, sandbox.folder)


def counts(report):
    return {(row["name"], row["module"]): row["calls"] for row in report["functions"]}


def known_counts(report):
    """Without main and the functions that the toolchain adds."""
    return {key: calls for key, calls in counts(report).items() if key in ALL}


def only(*names):
    return {key: calls for key, calls in ALL.items() if key[0] in names}
