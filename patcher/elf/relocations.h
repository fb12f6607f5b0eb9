/* The addresses of code that a binary's data holds, and what its GOT slots are bound to. */
#ifndef PATCHER_ELF_RELOCATIONS_H
#define PATCHER_ELF_RELOCATIONS_H

#include "patcher/elf/binary.h"

struct import {
    uint32_t slot;
    uint32_t resolver; /* of an IFUNC within the binary, when there is no name */
    const char *name;
    bool is_jump_slot; /* the linker made it for a PLT entry, and compiled code does not use it */
};

/* A restartable sequence: the kernel sends a thread that it interrupts there to `abort`. */
struct critical_section {
    uint32_t start;
    uint32_t size;
    uint32_t abort;
};

struct relocations {
    /* In a fixed binary this is every word that looks like one, so it errs on the side of more. */
    address_array code_pointers;
    ARRAY_OF(struct import) imports; /* by slot */
    ARRAY_OF(struct critical_section) critical_sections;
    uint64_t critical_table; /* the ELF address of their descriptors */
};

enum {
    SECTION_TYPE_RELR = 19 /* which older headers lack */
};

typedef ARRAY_OF(uint64_t) elf_address_array;

/* The addresses that a section of that type lists. */
elf_address_array relocations_unpack(const Elf_Data *table);

void relocations_read(struct relocations *relocations, const struct binary *binary);
void relocations_free(struct relocations *relocations);
const struct import *relocations_import(const struct relocations *relocations, uint32_t slot);

#endif
