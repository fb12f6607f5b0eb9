"""The distribution's own programs and deterministic work for them. The benchmark uses these too."""
import subprocess
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1]
SAMPLES = TESTS.parent / "samples"
INPUTS = TESTS / "programs" / "stock"

# By full path: version managers put other builds and wrapper scripts first on PATH.
LUA = "/usr/bin/lua5.4"
SQLITE = "/usr/bin/sqlite3"
PYTHON = "/usr/bin/python3"
GCC = "/usr/bin/gcc"
GIT = "/usr/bin/git"
NODE = "/usr/bin/node"


def gcc_output(*arguments):
    return subprocess.check_output([GCC, *arguments], text=True).strip()


def compiler_proper(name):
    """The path of cc1 or cc1plus."""
    return gcc_output(f"-print-prog-name={name}")


def library(name):
    return str(Path(gcc_output(f"-print-file-name={name}")).resolve())


def lua(words):
    return [LUA, str(SAMPLES / "words.lua"), str(words)]


def sqlite(script):
    return [SQLITE, "-init", "/dev/null", ":memory:", f'.read "{script}"']


def python(rounds):
    return [PYTHON, "-I", str(INPUTS / "mixed.py"), str(rounds)]


def compile_to_assembly(compiler, source):
    """cc1 or cc1plus without the driver, writing to stdout."""
    return [compiler_proper(compiler), "-quiet", "-imultiarch", gcc_output("-print-multiarch"),
            "-D_GNU_SOURCE", "-O2", "-frandom-seed=1", str(source), "-o", "-"]
