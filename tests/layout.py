#!/usr/bin/python3
"""Usage: tests/layout.py BUILD [ROOT]

Checks the sources against the table of folders in docs/architecture.md, and prints each breach.
BUILD is a folder that Meson has set up.
"""

import graphlib
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

PAGE = "docs/architecture.md"
TABLE_HEAD = "| Folder | Inside | Job | May include |"
INSIDE_MARK = "●"
PRODUCT = ("preload", "patcher", "runtime")
COMPILED = (".c", ".S")
SOURCES = (*COMPILED, ".h")
LIBRARY = "libprobe.so"

REGISTERS = (
    r"[re]([abcd]x|[sd]i|[sbi]p)|r([89]|1[0-5])[dwb]?|[xyz]mm\d+|[er]flags|[fg]s_base"
    r"|(REG_X86|X86_REG)_\w+"
)
# What may be written only under a folder of a certain name. Comments may mention anything.
CONFINED = [
    ("arch", "assembly", r"\b(asm|__asm|__asm__)\b(?!/)"),
    ("arch", "an x86 built-in",
     r"\b(__builtin_ia32_\w+|_mm\d*_\w+|__m\d{2,3}[id]?|__(get_)?cpuid\w*|__rd(tscp?|pmc)"
     r"|\w*intrin\.h|cpuid\.h|__x86_64__)\b"),
    ("arch", "a register", rf"(?i)(?<![a-z0-9])({REGISTERS})(?![a-z0-9])"),
    ("arch", "a relocation", r"\bR_(X86_64|386|AARCH64)_\w+"),
    ("libc", "a private name of glibc",
     r"\b(_(dl|rtld|thread_db|IO)_\w+|__(libc|glibc|nptl|pthread|GI)_\w+|__\w+_chk|_r_debug"
     r"|__call_tls_dtors|__ctype_init|tcbhead_t|GLIBC_PRIVATE)\b"),
]


@dataclass
class Row:
    is_inside: bool
    may_include: set


def read_table(root):
    """The row of each folder. The last column names a folder by any unique end of its path."""
    _, head, rest = (root / PAGE).read_text().partition(TABLE_HEAD + "\n")
    if not head:
        sys.exit(f"{PAGE}: no table begins with {TABLE_HEAD}")
    cells = {}
    for line in rest.split("\n\n")[0].splitlines()[1:]:
        match = re.fullmatch(rf"\| `(\S+)` \| *({INSIDE_MARK}?) *\| [^|]+ \|([^|]*)\|", line)
        if not match or match[1] in cells:
            sys.exit(f"{PAGE}: this row is malformed or repeats a folder: {line}")
        cells[match[1]] = (bool(match[2]), match[3].replace(",", " ").split())

    def folder_named(name):
        found = [folder for folder in cells if f"/{folder}".endswith(f"/{name}")]
        if len(found) != 1:
            sys.exit(f"{PAGE}: '{name}' names {' and '.join(found) or 'no row'}")
        return found[0]

    return {
        folder: Row(is_inside, {folder_named(name) for name in names})
        for folder, (is_inside, names) in cells.items()
    }


def folder_of(path):
    """The folder whose row a file falls under. All architectures share the row of their arch/."""
    return re.sub(r"/arch/.*", "/arch", str(PurePosixPath(path).parent))


def without_comments(text):
    """Keeps strings, and every line's number."""
    token = r""""(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])*'|(?P<comment>/\*(?s:.*?)\*/|//.*)"""
    return re.sub(
        token, lambda match: " " + "\n" * match[0].count("\n") if match["comment"] else match[0], text
    )


def read_sources(root):
    return {
        str(path.relative_to(root)): without_comments(path.read_text())
        for top in PRODUCT
        for path in sorted((root / top).rglob("*"))
        if path.suffix in SOURCES
    }


def place(path, text, match):
    return f"{path}:{text.count(chr(10), 0, match.start()) + 1}"


def includes(sources):
    """(place, file, header) for each include of one of the product's headers, generated or not."""
    for path, text in sources.items():
        for match in re.finditer(r'^[ \t]*#[ \t]*include[ \t]*["<](.+?)[">]', text, re.MULTILINE):
            beside = os.path.normpath(PurePosixPath(path).parent / match[1])
            header = beside if beside in sources else os.path.normpath(match[1])
            if header.split("/")[0] in PRODUCT:
                yield place(path, text, match), path, header


def check_table(root, table, sources):
    for folder in sorted({folder_of(path) for path in sources} - table.keys()):
        yield f"{PAGE}: {folder} has no row"
    for folder, row in table.items():
        if not (root / folder).is_dir():
            yield f"{PAGE}: there is no folder {folder}"
        for other in sorted(row.may_include):
            if row.is_inside and not table[other].is_inside:
                yield f"{PAGE}: {folder} enters the program, so it may not include {other}"
    try:
        graphlib.TopologicalSorter({name: row.may_include for name, row in table.items()}).prepare()
    except graphlib.CycleError as error:
        yield f"{PAGE}: a cycle: {' -> '.join(reversed(error.args[1]))}"


def check_includes(table, sources):
    used = set()
    for where, path, header in includes(sources):
        folder, other = folder_of(path), folder_of(header)
        used.add((folder, other))
        if folder in table and other != folder and other not in table[folder].may_include:
            yield f"{where}: {folder} may not include {header}"
        if "/arch/" not in path and re.search(r"/arch/[^/]+/", header):
            yield f"{where}: only an arch/ may include {header}"
    for folder, row in table.items():
        for other in sorted(row.may_include):
            if (folder, other) not in used:
                yield f"{PAGE}: {folder} includes nothing of {other}"


def check_library(root, build, table, sources):
    inputs = subprocess.check_output(["ninja", "-C", build, "-t", "inputs", LIBRARY], text=True)
    paths = [os.path.relpath((build / name).resolve(), root) for name in inputs.splitlines()]
    built = [path for path in paths if path.endswith(COMPILED)]
    marked = {folder for folder, row in table.items() if row.is_inside}
    for path in built:
        if folder_of(path) not in marked:
            yield f"{path}: is built into {LIBRARY}, but its folder is not marked {INSIDE_MARK}"
    compiled = {folder_of(path) for path in sources if path.endswith(COMPILED)}
    for folder in sorted((marked & compiled) - {folder_of(path) for path in built}):
        yield f"{PAGE}: {folder} is marked {INSIDE_MARK}, but none of it is built into {LIBRARY}"


def first_instruction(text):
    """An assembler's file may also hold only data, which is the same on every processor."""
    macros = re.findall(r"\.macro\s+(\w+)", text)
    statements = re.finditer(r"^[ \t]*(?:\S+:[ \t]*)?([a-z]\w*)(?![\w:])", text, re.MULTILINE)
    return next((match for match in statements if match[1] not in macros), None)


def check_confined(sources):
    for path, text in sources.items():
        if path.endswith(".S") and "/arch/" not in path and (match := first_instruction(text)):
            yield f"{place(path, text, match)}: assembly belongs under arch/: {match[1]}"
        for home, kind, pattern in CONFINED:
            if f"/{home}/" not in path and (matches := list(re.finditer(pattern, text))):
                names = ", ".join(dict.fromkeys(match[0] for match in matches))
                yield f"{place(path, text, matches[0])}: {kind} belongs under {home}/: {names}"


def main(build, root=Path(__file__).parents[1]):
    build, root = build.resolve(), root.resolve()
    table, sources = read_table(root), read_sources(root)
    breaches = [
        *check_table(root, table, sources),
        *check_includes(table, sources),
        *check_library(root, build, table, sources),
        *check_confined(sources),
    ]
    for breach in breaches:
        print(breach)
    return 1 if breaches else 0


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    sys.exit(main(*map(Path, sys.argv[1:])))
