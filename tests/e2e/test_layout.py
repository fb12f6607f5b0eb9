"""tests/layout.py, which tests/lint runs, finds each kind of breach in a small project."""

import subprocess

import pytest

from harness import REPO

PAGE = "docs/architecture.md"
PROJECT = {
    PAGE: """| Folder | Inside | Job | May include |
|---|---|---|---|
| `preload/library` | ● | starts | libc, arch |
| `preload/library/libc` | ● | knows the C library | |
| `patcher/arch` | ● | knows the processor | |
| `runtime/model` | | holds a run | |
| `runtime/reports` | | shows it | model |

More text.
""",
    "build/build.ninja": """rule make
  command = true
build start.o: make ../preload/library/start.c
build jump.o: make ../patcher/arch/x86_64/jump.S
build libprobe.so: make start.o jump.o
""",
    "preload/library/start.c": '#include "patcher/arch/arch.h"\n#include "preload/library/libc/glibc.h"\n',
    "preload/library/libc/glibc.h": "void _dl_debug_state(void);\n",
    "patcher/arch/arch.h": '#include "patcher/arch/x86_64/clock.h"\n',
    "patcher/arch/x86_64/clock.h": "#define NOW __builtin_ia32_rdtsc()\n",
    "patcher/arch/x86_64/jump.S": "jump: jmp *%rax\n",
    "runtime/model/model.h": "/* Not rax,\n * nor _dl_open. */\nint describe, resize, r80; // asm\n",
    "runtime/reports/text.c": '#include "config.h"\n#include "runtime/model/model.h"\n#include <asm/unistd.h>\n',
    "runtime/reports/page.S": '.macro text name\n\\name:\n.endm\ntext page\nstart:\n  .incbin "page"\n',
}


def check(root, changes):
    """What the check says of the project with these files, and its exit status."""
    for name, text in (PROJECT | changes).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    result = subprocess.run([REPO / "tests/layout.py", root / "build", root], capture_output=True, text=True)
    return (result.stdout + result.stderr).splitlines(), result.returncode


def replaced(name, old, new):
    assert old in PROJECT[name]
    return {name: PROJECT[name].replace(old, new)}


def in_model(text, name="new.c"):
    return {f"runtime/model/{name}": f"/* Two\n * lines. */\n{text}\n"}


def test_a_project_that_keeps_the_rules_passes(tmp_path):
    assert check(tmp_path, {}) == ([], 0)


BREACHES = {
    "include": (
        in_model('#include "runtime/reports/text.h"'),
        "runtime/model/new.c:3: runtime/model may not include runtime/reports/text.h",
    ),
    "include in brackets": (in_model("#include <patcher/arch/arch.h>"), "may not include patcher/arch/arch.h"),
    "relative include": (in_model('#include "../../patcher/arch/arch.h"'), "may not include patcher/arch/arch.h"),
    "cycle": (
        in_model('#include "runtime/reports/text.h"') | replaced(PAGE, "a run | |", "a run | reports |"),
        "a cycle: runtime/model -> runtime/reports -> runtime/model",
    ),
    "missing row": (in_model("", "deeper/new.c"), "runtime/model/deeper has no row"),
    "missing folder": (
        replaced(PAGE, "\nMore", "| `runtime/gone` | | was here | |\n\nMore"),
        "there is no folder runtime/gone",
    ),
    "unused permission": ({"runtime/reports/text.c": ""}, "runtime/reports includes nothing of runtime/model"),
    "unknown name": (replaced(PAGE, "| model |", "| modle |"), "'modle' names no row"),
    "malformed row": (replaced(PAGE, "| ● | starts", "| yes | starts"), "this row is malformed"),
    "unmarked source": (
        replaced("build/build.ninja", "start.c", "start.c ../runtime/reports/text.c"),
        "runtime/reports/text.c: is built into libprobe.so",
    ),
    "unmarked header": (
        replaced(PAGE, "library/libc` | ● |", "library/libc` | |"),
        "preload/library enters the program, so it may not include preload/library/libc",
    ),
    "needless mark": (replaced("build/build.ninja", "start.o jump.o", "start.o"), "patcher/arch is marked"),
    "one architecture": (
        replaced("preload/library/start.c", "arch/arch.h", "arch/x86_64/clock.h"),
        "start.c:1: only an arch/ may include patcher/arch/x86_64/clock.h",
    ),
    "assembler's file": (in_model("wait: pause", "new.S"), "new.S:3: assembly belongs under arch/: pause"),
    "inline assembly": (in_model('__asm__("pause");'), "new.c:3: assembly belongs under arch/"),
    "built-in": (in_model("__builtin_ia32_pause();"), "an x86 built-in belongs under arch/"),
    "intrinsics": (in_model("#include <emmintrin.h>"), "an x86 built-in belongs under arch/"),
    "register": (in_model("saved.rip = all[REG_R11];"), "a register belongs under arch/: rip, R11"),
    "perf's register": (in_model("mask = 1 << PERF_REG_X86_SP;"), "a register belongs under arch/"),
    "relocation": (in_model("int type = R_X86_64_RELATIVE;"), "a relocation belongs under arch/"),
    "glibc": (in_model('find("//", "_rtld_global");'), "a private name of glibc belongs under libc/"),
}


@pytest.mark.parametrize("kind", BREACHES)
def test_a_breach_is_named_and_fails_the_check(tmp_path, kind):
    changes, message = BREACHES[kind]
    lines, status = check(tmp_path, changes)
    assert status == 1
    assert len(lines) == 1 and message in lines[0], lines
