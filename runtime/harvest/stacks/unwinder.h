/* Walks a copied stack with libunwind, by the unwind tables in the modules' files. */
#ifndef RUNTIME_HARVEST_STACKS_UNWINDER_H
#define RUNTIME_HARVEST_STACKS_UNWINDER_H

#include "runtime/harvest/stacks/code_file.h"
#include "runtime/inside/journal/kept_calls.h"

struct placed_module {
    uint64_t base;
    uint64_t size;
    uint64_t bias;
    char *name;
    struct code_file *file; /* or NULL */
};

struct unwound_frame {
    const struct placed_module *module;
    uint64_t address;        /* as in the ELF file, and inside the call instruction */
    uint64_t function_start; /* or 0 */
};

typedef ARRAY_OF(struct unwound_frame) unwound_frame_array;

struct module_finder {
    /* NULL if no module is there. */
    const struct placed_module *(*find)(void *context, uint64_t address);
    void *context;
};

/* Returns whether it got to the outermost frame. */
bool unwinder_walk(const struct kept_stack *stack, struct module_finder modules,
                   unwound_frame_array *frames);

#endif
