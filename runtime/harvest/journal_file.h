/* A .probe file seen from outside the program: creating, checking, reading and sealing it. */
#ifndef RUNTIME_HARVEST_JOURNAL_FILE_H
#define RUNTIME_HARVEST_JOURNAL_FILE_H

#include "runtime/inside/journal/format.h"

#include <stdbool.h>
#include <stddef.h>

struct probe_file {
    int descriptor;
    uint64_t length;
    struct profile_header header;
    char *problem; /* the first thing found wrong; the caller frees it */
};

/* Writes the header of an empty profile. Returns 0 or an errno value. */
int probe_file_initialise(int descriptor, enum clock_source source);

/* Reads and checks the header, and the checksum if there is one. */
bool probe_file_open(struct probe_file *file, int descriptor);
bool probe_file_read_header(struct probe_file *file, int descriptor);

/* Of the header's fixed fields and of every block. Holes, which may be large, are left out. */
uint32_t probe_file_checksum(struct probe_file *file, uint64_t size);

/* A process that was forked but had yet to record anything voids the seal when it does. */
static inline bool probe_file_is_sealed(const struct probe_file *file)
{
    return file->header.sealed_size == file->header.used;
}

bool probe_file_read(struct probe_file *file, uint64_t offset, void *data, size_t size);
bool probe_file_write(struct probe_file *file, uint64_t offset, const void *data, size_t size);

/* Notes an errno value, and returns false. */
bool probe_file_fail(struct probe_file *file, int error);

/* Notes that the named part makes no sense, and returns false. */
bool probe_file_damaged(struct probe_file *file, const char *part);

/* Names and wipes the stacks of the processes that have ended. If nothing will write to the file
 * again, also trims it and adds a checksum.
 * `exiting_pid` is a process that is waiting to exit and will write no more, or 0. */
void probe_file_seal(struct probe_file *file, int32_t exiting_pid);
void probe_file_unseal(struct probe_file *file);

#endif
