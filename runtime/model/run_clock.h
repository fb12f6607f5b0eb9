/* Puts the files of a run on one axis of time.
 *
 * Each file counts from its own exec, on its machine's CLOCK_MONOTONIC_RAW. Files that share that
 * clock are placed by it, exactly. Those of another host or boot are placed by the time of day. */
#ifndef RUNTIME_MODEL_RUN_CLOCK_H
#define RUNTIME_MODEL_RUN_CLOCK_H

#include "runtime/model/recording.h"

/* When a file was started, in nanoseconds. */
struct file_start {
    uint64_t in_run;    /* since the start of its run */
    uint64_t monotonic; /* on the clock of the run's first file */
    uint64_t wall;      /* since 1970 */
};

struct clock_file {
    bool is_known; /* false if its header could not be read */
    char host[sizeof(struct recording_summary){0}.host];
    struct file_start own; /* as if it were alone in its run */
    struct file_start start;
};

/* Turns a recording's ticks into the CLOCK_MONOTONIC_RAW of its run's first file. */
struct tick_clock {
    uint64_t started_at;
    uint64_t started_ns;
    double ns_per_tick;
};

static inline uint64_t tick_clock_ns(const struct tick_clock *clock, uint64_t ticks)
{
    /* Cut to 52 bits, so that no damaged file can overflow the conversion. */
    const int64_t since_start = (int64_t)((ticks - clock->started_at) << 12) >> 12;
    return clock->started_ns + (uint64_t)(int64_t)((double)since_start * clock->ns_per_tick);
}

struct clock_file run_clock_describe(const struct recording_summary *summary);

/* Sets `start` in each of a run's files, which are in the order of their names. */
void run_clock_place(struct clock_file *files, uint32_t count);

#endif
