/* What steering needs to know of another process's C library. Each has a file that fills this. */
#ifndef PRELOAD_STEERING_LIBC_LIBC_H
#define PRELOAD_STEERING_LIBC_LIBC_H

#include "preload/steering/arch/arch.h"

enum {
    INJECTED_TLS_BYTES = 64,
    /* It serves setuid() in threads. No program can block it through libc, and libprobe.so does. */
    LIBC_OWN_SIGNAL = 33,
};

struct host_libc {
    const char *name;
    bool (*is_library)(const char *path);
    bool (*is_loader)(const char *path);
    /* For the words at the thread pointer. */
    bool (*is_control_block)(const uint64_t words[CONTROL_BLOCK_WORDS], uintptr_t thread_pointer);
    /* From the thread pointer to INJECTED_TLS_BYTES that it reserves and does not use. */
    int64_t spare_offset;
};

extern const struct host_libc host_glibc;

/* The C library that the file is, or NULL. */
const struct host_libc *libc_of_file(const char *path);
bool libc_is_loader(const char *path);

#endif
