/* The USDT markers that <sys/sdt.h> leaves in a binary. */
#ifndef PATCHER_ELF_MARKERS_H
#define PATCHER_ELF_MARKERS_H

#include "patcher/elf/binary.h"
#include "patcher/plan/values.h"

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

/* Finds where an argument is, counting from 1. Returns NULL, or why it cannot be had. */
const char *marker_argument(const struct binary *binary, const struct marker *marker,
                            uint32_t number, struct operand *operand);

#endif
