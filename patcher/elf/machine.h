/* What ELF and DWARF leave to each architecture. Its folder in patcher/arch defines this. */
#ifndef PATCHER_ELF_MACHINE_H
#define PATCHER_ELF_MACHINE_H

#include <stdint.h>

struct elf_machine {
    uint16_t number;             /* EM_* */
    const char *foreign_problem; /* why a file with another number cannot be used */
    uint32_t page_bytes;         /* the smallest that the kernel may use */
    uint32_t largest_span;       /* of a module that still has room for stubs within reach */
    const char *span_problem;
    struct {
        uint32_t relative;
        uint32_t ifunc;
        uint32_t jump_slot;
        uint32_t got_slot;
    } relocations;
    struct {
        uint8_t stack_pointer;
        uint8_t program_counter;
        uint8_t entry_frame_bytes; /* from the stack pointer to the CFA, at a function's entry */
    } dwarf;
};

extern const struct elf_machine elf_machine;

#endif
