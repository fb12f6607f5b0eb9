#include "patcher/arch/arch.h"

#include <elf.h>

const struct elf_machine elf_machine = {
    .number = EM_X86_64,
    .foreign_problem = "it is built for another architecture than x86-64",
    .page_bytes = 4096,
    .largest_span = UINT32_C(3) << 29, /* a displacement has 32 bits */
    .span_problem = "its segments overlap, or span more than 1.5 GB",
    .relocations = {.relative = R_X86_64_RELATIVE,
                    .ifunc = R_X86_64_IRELATIVE,
                    .jump_slot = R_X86_64_JUMP_SLOT,
                    .got_slot = R_X86_64_GLOB_DAT},
    .dwarf = {.stack_pointer = 7, .program_counter = 16, .entry_frame_bytes = 8},
};
