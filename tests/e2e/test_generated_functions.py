"""Random assembly functions leave the same machine state patched and unpatched.

LIBPROBE_SEEDS=100:500 tries that range of seeds in place of the usual few.
"""

import os
import random

import pytest
from harness import PROGRAMS

SEEDS = range(*map(int, os.environ.get("LIBPROBE_SEEDS", "0:8").split(":")))
FUNCTIONS = 60
ROUNDS = 1000

# Each register as 64, 32 and 8 bits. rbx is left out: loops shift it towards zero, so they end.
REGISTERS = [
    *((f"%r{x}x", f"%e{x}x", f"%{x}l") for x in "acd"),
    *((f"%r{x}", f"%e{x}", f"%{x}l") for x in ("si", "di", "bp")),
    *((f"%r{n}", f"%r{n}d", f"%r{n}b") for n in range(8, 16)),
]
CONDITIONS = "o no b ae e ne be a s ns p np l ge le g".split()

# These define every flag that a condition can read.
SET_FLAGS = [
    "add {a32}, {b32}",
    "sub {a}, {b}",
    "xor {a32}, {b32}",
    "cmp {a8}, {b8}",
    "neg {a}",
    "add ${wide}, {a}",
    "addw ${narrow}, {memory}",
    "cmpb ${narrow}, {memory}",
    "xor {a}, {memory}",
]
KEEP_FLAGS = [
    "nop",
    "xchg %eax, %ecx",
    "mov {a32}, {b32}",
    "not {a}",
    "bswap {a}",
    "lea {narrow}({a},{b},2), {b}",
    "movabs ${huge}, {a}",
    "mov {memory}, {a}",
    "movl ${wide}, {memory}",
    "movdqu {xmm}, {memory}",
    "pshufd ${narrow}, {memory}, {xmm}",
    "paddq {memory}, {xmm}",
    "movq {a}, {xmm}",
]
READ_FLAGS = ["set{cc} {a8}", "cmov{cc} {a}, {b}", "adc {a32}, {b32}", "sbb {a}, {b}"]


class Function:
    """Writes one function as blocks that branch forwards, plus loops that use up rbx.

    It calls and jumps only to later functions. The flags are dead at its entry and after a call,
    except after a call of a function in `returns_flags`; everywhere else they are live.
    """

    def __init__(self, rng, name, callees, returns_flags):
        self.rng, self.name, self.returns_flags = rng, name, returns_flags
        kind = rng.choice(["frameless", "frameless", "framed", "red zone"])
        self.frame = rng.randint(1, 3) if kind == "framed" else 0
        self.red_zone = rng.sample(range(-128, 0, 8), 2) if kind == "red zone" else []
        self.callees = [] if self.red_zone else callees
        self.tail_targets = [] if name in returns_flags else callees
        self.blocks = rng.choice([1, 1, 2, 3, 4, 6, 9])
        self.reached = set()
        self.lines = []

    def emit(self, *templates):
        """Emits instructions that share one random choice of operands."""
        rng = self.rng
        (a, a32, a8), (b, b32, b8) = rng.sample(REGISTERS, 2)
        operands = {
            **dict(a=a, a32=a32, a8=a8, b=b, b32=b32, b8=b8),
            "cc": rng.choice(CONDITIONS),
            "xmm": f"%xmm{rng.randrange(16)}",
            "memory": f"scratch+{16 * rng.randrange(8)}(%rip)",
            "narrow": rng.getrandbits(7),
            "wide": rng.getrandbits(31),
            "huge": rng.getrandbits(63),
        }
        self.lines += [template.format(**operands) for template in templates]

    def emit_some(self, templates, most):
        for _ in range(self.rng.randint(0, most)):
            self.emit(self.rng.choice(templates))

    def set_flags(self):
        self.emit(self.rng.choice(SET_FLAGS))

    def label(self, block):
        return f".L{self.name}_{block}"

    def later_label(self, block):
        target = self.rng.randrange(block + 1, self.blocks)
        self.reached.add(target)
        return self.label(target)

    def call(self):
        callee = self.rng.choice(self.callees)
        if callee in self.returns_flags:
            self.emit(f"call {callee}", self.rng.choice(READ_FLAGS))
        else:
            self.emit(self.rng.choice([f"call {callee}", f"call *{callee}_pointer(%rip)"]))

    def prologue(self):
        if self.rng.random() < 0.15:
            self.emit("endbr64")
        for _ in range(self.frame):
            self.emit("SAVE {a}")
        for offset in self.red_zone:
            self.emit(f"mov {{a}}, {offset}(%rsp)")
        if self.callees and self.rng.random() < 0.15:
            self.call()
        self.emit_some(KEEP_FLAGS, 1)
        self.set_flags()

    def body(self):
        self.emit_some(SET_FLAGS + KEEP_FLAGS + READ_FLAGS * 3, self.rng.choice([0, 1, 4]))
        if self.red_zone and self.rng.random() < 0.7:
            self.emit(f"mov {self.rng.choice(self.red_zone)}(%rsp), {{a}}")
        if self.callees and self.rng.random() < 0.12:
            self.call()
            self.set_flags()

    def leave(self):
        for _ in range(self.frame):
            self.emit("RESTORE {a}")
        if self.tail_targets and self.rng.random() < 0.35:
            target = self.rng.choice(self.tail_targets)
            self.emit(self.rng.choice([f"jmp {target}", f"jmp *{target}_pointer(%rip)"]))
        else:
            self.emit("ret")
        self.emit(f".cfi_adjust_cfa_offset {8 * self.frame}")

    def loop(self, block):
        targets = [self.label(self.rng.randint(0, block))]
        if not self.frame:
            targets.append(f".L{self.name}_start")
        # A shift by one defines every flag. The other makes the loop short.
        self.emit("shr $11, %rbx", "shr %rbx", f"jnz {self.rng.choice(targets)}")

    def jump_table(self, block):
        """Each case overwrites the two registers that held addresses, and may keep the flags."""
        table = self.label(f"{block}_table")
        cases = [f"{table}_{index}" for index in range(4)]
        (index, index32, _), (base, base32, _) = self.rng.sample(REGISTERS, 2)
        self.emit(f"and $3, {index32}", f"lea {table}(%rip), {base}")
        relative = self.rng.random() < 0.5
        if relative:
            self.emit(f"movslq ({base},{index},4), {index}", f"add {base}, {index}")
            self.emit(f"jmp *{index}")
            section, entries = ".rodata", [f".long {case} - {table}" for case in cases]
        else:
            self.emit("cmp %rbx, {memory}", f"jmp *({base},{index},8)")
            section, entries = ".data.rel.ro", [f".quad {case}" for case in cases]
        self.emit(f".pushsection {section}", ".balign 8", f"{table}:", *entries, ".popsection")
        for case in cases:
            self.emit(f"{case}:", f"mov ${{wide}}, {index32}", f"mov ${{narrow}}, {base32}")
            if relative:
                self.set_flags()
            if case != cases[-1]:
                self.emit(f"jmp {self.later_label(block)}")

    def end_block(self, block):
        choices = ["branch", "branch", "loop", "table"]
        if self.tail_targets and not self.frame:
            choices.append("conditional tail")
        if block + 1 in self.reached:  # or else the next block would be dead code
            choices += ["leave"] * 6 + ["jump"]
        choice = self.rng.choice(choices)
        if choice == "branch":
            self.emit(f"j{{cc}} {self.later_label(block)}")
        elif choice == "jump":
            self.emit(f"jmp {self.later_label(block)}")
        elif choice == "conditional tail":
            self.emit(f"j{{cc}} {self.rng.choice(self.tail_targets)}")
        elif choice == "loop":
            self.loop(block)
        elif choice == "table":
            self.jump_table(block)
        else:
            self.leave()

    def write(self, alignment):
        self.emit(f"CASE {self.name}, {alignment}")
        self.prologue()
        for block in range(self.blocks):
            self.emit(f"{self.label(block)}:")
            self.body()
            if block + 1 < self.blocks:
                self.end_block(block)
        self.leave()
        self.emit(f"END {self.name}")
        self.emit(".pushsection .data", f"{self.name}_pointer: .quad {self.name}", ".popsection")
        return self.lines


def generate(seed, alignment):
    """Returns the functions' names and their source."""
    rng = random.Random(seed)
    names = [f"generated_{index}" for index in range(FUNCTIONS)]
    returns_flags = set(rng.sample(names, FUNCTIONS // 8))
    lines = [f'#include "{PROGRAMS}/assembly/macros.inc"']
    for index, name in enumerate(names):
        # Near callees give short jumps.
        lines += Function(rng, name, names[index + 1 : index + 6], returns_flags).write(alignment)
    return names, "\n".join(lines) + "\n"


@pytest.mark.parametrize("alignment", [1, 16], ids=["packed", "padded"])
@pytest.mark.parametrize("seed", SEEDS)
def test_generated_functions_keep_all_state_and_exact_counts(
    build, sandbox, shared_folder, setting, seed, alignment
):
    names, text = generate(seed, alignment)
    # One path for all settings, so that it is built once; renamed, as another worker may read it.
    source = shared_folder / f"generated_{seed}_{alignment}.S"
    (sandbox.folder / source.name).write_text(text)
    (sandbox.folder / source.name).replace(source)
    report = sandbox.check_assembly(build.assembly(source), ROUNDS, env=setting, may_skip=names)
    skipped = {name: report.skip_reason(name) for name in names if not report.rows(name)}
    assert len(skipped) <= FUNCTIONS // 10, skipped
