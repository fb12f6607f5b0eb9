/* The USDT markers that <sys/sdt.h> leaves in a binary. */
#ifndef PATCHER_ELF_MARKERS_H
#define PATCHER_ELF_MARKERS_H

#include "patcher/elf/binary.h"

/* The strings are the file's. */
struct marker {
    const char *provider;
    const char *name;
    const char *arguments;
    uint32_t address;
    uint32_t semaphore; /* or NO_ADDRESS */
};

typedef ARRAY_OF(struct marker) marker_array;

void markers_read(const struct binary *binary, marker_array *markers);

uint32_t marker_argument_count(const struct marker *marker);

/* An argument, counting from 1, as the assembler writes operands. A blank may end it. NULL if there
 * is no such argument. `size` is in bytes, and negative if it is signed. */
const char *marker_argument(const struct marker *marker, uint32_t number, int8_t *size);

/* Adds the address of a variable that an argument names. Fails unless there is exactly one. */
bool markers_find_variable(const struct binary *binary, const char *name, size_t length,
                           int64_t *address);

#endif
