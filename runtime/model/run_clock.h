/* Puts the files of a run on one axis of time.
 *
 * Each file counts from its own exec, on its machine's CLOCK_MONOTONIC_RAW. Files that share that
 * clock are placed by it, exactly. Those of another host or boot are placed by the time of day. */
#ifndef RUNTIME_MODEL_RUN_CLOCK_H
#define RUNTIME_MODEL_RUN_CLOCK_H

#include "runtime/inside/journal/format.h"

/* When a file was started, in nanoseconds. */
struct file_start {
    uint64_t in_run;    /* since the start of its run */
    uint64_t monotonic; /* on the clock of the run's first file */
    uint64_t wall;      /* since 1970 */
};

struct clock_file {
    bool is_known; /* false if its header could not be read */
    char host[sizeof(struct machine){0}.host];
    struct file_start own; /* as if it were alone in its run */
    struct file_start start;
};

/* `name` is the file's in its run, or NULL. */
struct clock_file run_clock_describe(const struct profile_header *header, const char *name);

/* Sets `start` in each of a run's files, which are in the order of their names. */
void run_clock_place(struct clock_file *files, uint32_t count);

#endif
