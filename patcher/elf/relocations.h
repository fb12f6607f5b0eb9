/* The addresses of code that a binary's data holds, and what its GOT slots are bound to. */
#ifndef PATCHER_ELF_RELOCATIONS_H
#define PATCHER_ELF_RELOCATIONS_H

#include "patcher/elf/binary.h"

struct import {
    uint32_t slot;
    uint32_t resolver; /* of an IFUNC within the binary, when there is no name */
    const char *name;
};

struct relocations {
    /* In a fixed binary this is every word that looks like one, so it errs on the side of more. */
    address_array code_pointers;
    ARRAY_OF(struct import) imports; /* by slot */
};

void relocations_read(struct relocations *relocations, const struct binary *binary);
void relocations_free(struct relocations *relocations);
const struct import *relocations_import(const struct relocations *relocations, uint32_t slot);

#endif
