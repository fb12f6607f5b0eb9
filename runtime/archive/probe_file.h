/* A .probe file of any kind and version: an archive, or a journal. */
#ifndef RUNTIME_ARCHIVE_PROBE_FILE_H
#define RUNTIME_ARCHIVE_PROBE_FILE_H

#include "runtime/harvest/harvest.h"

#define RANK_TAG "-rank"

struct probe_file {
    int descriptor;
    struct recording_summary summary;
    struct journal_label label;
    struct journal_file journal; /* unless it is an archive */
};

/* These return NULL, or what is wrong with the file, for the caller to free. */

/* Reads no more than its beginning. `name` is the one that it has in its run, or NULL. */
char *probe_file_open(struct probe_file *file, int descriptor, const char *name);

/* The sink is ended in any case. One that is watching needs no `code_files`. */
char *probe_file_read(struct probe_file *file, struct code_files *code_files,
                      struct recording_sink *sink);

#endif
