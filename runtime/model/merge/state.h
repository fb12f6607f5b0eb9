/* What the parts of a merge share: where it is in the recording, and that recording's clock. */
#ifndef RUNTIME_MODEL_MERGE_STATE_H
#define RUNTIME_MODEL_MERGE_STATE_H

#include "runtime/model/call_values.h"
#include "runtime/model/merge/builder.h"
#include "runtime/model/run_clock.h"

struct merged_catalog {
    const struct catalog *catalog;
    struct profile_module *module;
    bool is_added; /* to the profile, once a wanted process has it */
};

/* By a counter's place in the recording's list. */
struct process_counting {
    uint32_t count;
    uint32_t indexes[COUNTER_LIMIT];              /* in the profile's list */
    struct counter_reading states[COUNTER_LIMIT]; /* its source and marks, over all the threads */
    double rates[COUNTER_LIMIT];                  /* what one stored count stands for */
};

struct merge {
    struct recording_sink sink;
    struct profile_builder *builder;
    struct profile *profile;
    const Stored__Program *program;
    struct machine machine;
    struct file_start start;
    bool has_start;
    struct trace_file trace_file;
    uint32_t trace_file_number; /* in the profile's, from 1, once it is needed */
    ARRAY_OF(struct merged_catalog) catalogs;

    /* The process that is being added. Its command is NULL if there is none. */
    struct profile_process process;
    ARRAY_OF(struct merged_catalog *) process_catalogs; /* the latest first */
    struct process_counting counting;
    uint32_t unplanned_modules;
    uint32_t thread_count;
    struct thread_part *thread_parts;
    struct profile_part *part; /* that also gets what this thread did, or NULL */
};

/* NULL for an id that stands for no function. */
struct profile_function *merge_function(const struct merge *merge, uint32_t id);
struct value_names merge_value_names(const struct merge *merge, uint32_t id);

/* Within what a clock can give, so that no damaged file overflows a conversion. NAN gives 0. */
static inline double merge_bounded(double amount)
{
    return isnan(amount) ? 0 : fmin(fmax(amount, -0x1p59), 0x1p59);
}

static inline double merge_ns(const struct merge *merge, double ticks)
{
    return merge_bounded(ticks) * merge->program->ns_per_tick;
}

/* From the start of the run. */
static inline double merge_at_ns(const struct merge *merge, uint64_t ticks)
{
    const int64_t in_program = (int64_t)(ticks - merge->program->started_at);
    return (double)merge->start.in_run + (double)in_program * merge->program->ns_per_tick;
}

/* Turns the recording's CLOCK_MONOTONIC_RAW into nanoseconds since 1970, which hold across runs. */
static inline uint64_t merge_wall_ns(const struct merge *merge, uint64_t ns)
{
    return merge->start.wall + (ns - merge->program->started_ns);
}

static inline struct tick_clock merge_clock(const struct merge *merge)
{
    return (struct tick_clock){merge->program->started_at, merge->start.monotonic,
                               merge->program->ns_per_tick};
}

/* `stored` may be NULL. `per_tick` is what a tick stands for. */
void merge_durations(const Stored__Durations *stored, double per_tick, struct distribution *into);

void merge_functions(const struct merge *merge, const Stored__Thread *thread);
void merge_tree(const struct merge *merge, const Stored__Tree *tree);
void merge_slow_calls(const struct merge *merge, const Stored__Function *row,
                      struct profile_function *function);
void merge_transactions(const struct merge *merge, const Stored__Thread *thread);
void merge_trace(struct merge *merge, const Stored__Thread *thread);

#endif
