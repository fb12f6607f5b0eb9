/* A recorded module's file, opened to unwind through it and to name its addresses.
 * Files stay open, and their answers are remembered, until their set is closed. */
#ifndef RUNTIME_HARVEST_STACKS_CODE_FILE_H
#define RUNTIME_HARVEST_STACKS_CODE_FILE_H

#include "runtime/support/array.h"

#include <stdbool.h>

struct code_file;

/* All zeros is an empty set. */
struct code_files {
    struct code_file *by_key;
};

void code_files_close(struct code_files *files);

/* NULL if the file is gone, or is another build than the one recorded. `build_id` may be NULL. */
struct code_file *code_file_open(struct code_files *files, const char *path, const char *build_id);

/* Addresses are as in the ELF file. */
bool code_file_read(const struct code_file *file, uint64_t address, void *data, size_t size);
/* Of .eh_frame_hdr, or 0. */
uint64_t code_file_unwind_index(const struct code_file *file);
uint64_t code_file_entry(const struct code_file *file);

struct code_place {
    char *function;   /* NULL if it has no name, which an inlined one always has */
    const char *file; /* NULL if the line is not known */
    uint32_t line;    /* in this function: of the address, or of the call that was inlined */
    bool is_inlined;
};

typedef ARRAY_OF(struct code_place) code_place_array;

/* The functions at an address, the inlined ones first. There is at least one. */
const code_place_array *code_file_describe(struct code_file *file, uint64_t address,
                                           bool with_sources);

#endif
