/* A journal seen from outside the program: creating, checking, reading and writing it. */
#ifndef RUNTIME_HARVEST_JOURNAL_FILE_H
#define RUNTIME_HARVEST_JOURNAL_FILE_H

#include "runtime/inside/journal/format.h"

#include <stdbool.h>
#include <stddef.h>

struct journal_file {
    int descriptor;
    uint64_t length;
    struct profile_header header;
    char *problem; /* the first thing found wrong; the caller frees it */
};

/* Writes the header of an empty one. Returns 0 or an errno value. */
int journal_file_initialise(int descriptor, enum clock_source source);

/* Reads and checks the header, and the checksum if there is one. The preamble is the caller's. */
bool journal_file_open(struct journal_file *file, int descriptor);
bool journal_file_read_header(struct journal_file *file, int descriptor);

/* A finished run of format 1. */
static inline bool journal_file_is_sealed(const struct journal_file *file)
{
    return file->header.sealed_size == file->header.used;
}

bool journal_file_read(struct journal_file *file, uint64_t offset, void *data, size_t size);
bool journal_file_write(struct journal_file *file, uint64_t offset, const void *data, size_t size);

/* Notes an errno value, and returns false. */
bool journal_file_fail(struct journal_file *file, int error);
/* Notes that the named part makes no sense, and returns false. */
bool journal_file_damaged(struct journal_file *file, const char *part);

#endif
