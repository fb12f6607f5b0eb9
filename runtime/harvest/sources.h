/* What reading a thread's statistics needs to know about its process. */
#ifndef RUNTIME_HARVEST_SOURCES_H
#define RUNTIME_HARVEST_SOURCES_H

#include "runtime/harvest/journal_file.h"
#include "runtime/model/profile.h"
#include "runtime/model/run_clock.h"

struct known_catalog {
    uint64_t offset;
    struct catalog *catalog;
    struct profile_module *module;
    struct known_catalog *next; /* as in the file's list */
    UT_hash_handle hh;
};

/* By a counter's place in the file's list. */
struct process_counting {
    uint32_t count;
    uint32_t indexes[COUNTER_LIMIT];              /* in the profile's list */
    struct counter_reading states[COUNTER_LIMIT]; /* its source and marks, over all the threads */
    double rates[COUNTER_LIMIT];                  /* what one stored count stands for */
};

struct source {
    struct profile *profile;
    struct probe_file *file;
    const struct known_catalog *catalogs;
    const struct process_block *process;
    const char *command;       /* the process's, printable; it lives as long as the profile */
    struct profile_part *part; /* that also gets what this thread did, or NULL */
    struct file_start start;
    double ns_per_tick;
    struct process_counting counting;
};

/* NULL for an id that stands for no function. */
static inline struct profile_function *source_function(const struct source *source, uint32_t id,
                                                       enum probe_style *style)
{
    for (const struct known_catalog *known = source->catalogs; known; known = known->next) {
        const uint32_t index = id - known->catalog->first_id;
        if (id != FUNCTION_ID_NONE && id < FUNCTION_ID_LIMIT && known->module &&
            index < known->catalog->entry_count) {
            *style = known->catalog->entries[index].style;
            return profile_function_of(known->module, known->catalog, index);
        }
    }
    return NULL;
}

static inline double source_ns(const struct source *source, double time_units)
{
    return time_units / (1 << TIME_UNIT_SHIFT) * source->ns_per_tick;
}

/* From the start of the run. */
static inline double source_at_ns(const struct source *source, uint64_t ticks)
{
    const int64_t in_file = (int64_t)(ticks - source->file->header.started.ticks);
    return (double)source->start.in_run + (double)in_file * source->ns_per_tick;
}

/* Turns the file's CLOCK_MONOTONIC_RAW into nanoseconds since 1970, which hold across runs. */
static inline uint64_t source_wall_ns(const struct source *source, uint64_t ns)
{
    return source->start.wall + (ns - source->file->header.started.ns);
}

/* The file's first sample, on the CLOCK_MONOTONIC_RAW of its run's first file. */
static inline struct clock_sample source_started(const struct source *source)
{
    return (struct clock_sample){source->file->header.started.ticks, source->start.monotonic};
}

/* On the clock of `started`. */
static inline uint64_t clock_ns_at(struct clock_sample started, double ns_per_tick, uint64_t ticks)
{
    /* Cut to 52 bits, so that no damaged file can overflow the conversion. */
    const int64_t since_start = (int64_t)((ticks - started.ticks) << 12) >> 12;
    return started.ns + (uint64_t)(int64_t)((double)since_start * ns_per_tick);
}

#endif
