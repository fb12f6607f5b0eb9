/* Loads libprobe.so into a process without its loader or its malloc, whose locks a stopped thread
 * may hold. The library needs nothing from libc, and its TLS goes into words of the thread control
 * block that libc reserves and does not use. */
#ifndef PRELOAD_STEERING_INJECTION_H
#define PRELOAD_STEERING_INJECTION_H

#include "preload/steering/host.h"

#include <gelf.h>

struct library_file {
    Elf *elf;
    const uint8_t *bytes;
    size_t loaded_size; /* of the file */
    size_t span;        /* in memory */
    GElf_Phdr data;     /* the writable segments, as one */
};

/* Returns NULL, or why it cannot be injected. */
const char *injection_open(struct library_file *library, const char *path);

/* Whether the copy at `base` is of this very build. */
bool injection_is_at(const struct library_file *library, const struct remote *remote,
                     uintptr_t base);

/* Returns its address, or a negative errno value. */
int64_t injection_load(const struct library_file *library, struct borrowed *borrowed,
                       const struct host *host);

#endif
