/* What `probe sample` adds to a profile: how often a thread was found in each function and on each
 * source line. Such a profile has no calls, no durations and no contexts. */
#ifndef RUNTIME_MODEL_SAMPLES_H
#define RUNTIME_MODEL_SAMPLES_H

#include "runtime/support/array.h"

#include <stdbool.h>
#include <uthash.h>

struct profile_function;

struct sample_counts {
    uint64_t samples;
    uint64_t in_kernel; /* of those: taken in the kernel, which this place had entered */
    uint64_t events;    /* that they stand for; of a clock, nanoseconds */
};

struct source_place {
    char *function;
    char *file; /* NULL if it is not known */
    uint32_t line;
};

/* A function's unknown lines are one. */
struct profile_line {
    const struct profile_function *function; /* that holds the code */
    /* The line, and then the inlined calls that lead to it. The last is in `function`. */
    ARRAY_OF(struct source_place) places;
    struct sample_counts counts;
    byte_array key;
    UT_hash_handle hh;
};

typedef ARRAY_OF(const struct profile_line *) profile_line_array;

struct profile_sampling {
    char *command;
    char *event;
    uint32_t type; /* these three as in perf_event_attr */
    uint64_t config;
    uint64_t config1;
    uint32_t modes; /* enum counter_modes */
    bool is_clock;
    uint64_t period; /* 0 if it varied */
    uint64_t lost;
    uint64_t throttles;
    uint64_t threads;
    /* NAN if only a part of the run is shown. */
    double elapsed_ns;
    double user_ns;
    double system_ns;
    struct sample_counts all;
    uint64_t without_line;
    profile_line_array lines; /* the largest first */
    struct profile_line *lines_by_key;
};

static inline void sample_counts_add(struct sample_counts *sum, struct sample_counts part)
{
    sum->samples += part.samples;
    sum->in_kernel += part.in_kernel;
    sum->events += part.events;
}

/* If it varied, the mean, which is NAN without samples. */
double sampling_period(const struct profile_sampling *sampling);

/* Whether every event was taken, so that the counts are no estimates. */
bool sampling_is_exact(const struct profile_sampling *sampling);

/* NULL if their numbers can be added or compared, and otherwise why not, for the caller to free.
 * A NULL side stands for a probed run. */
char *sampling_mismatch(const struct profile_sampling *left, const struct profile_sampling *right);

/* By file, function and line. */
int source_place_compare(const struct source_place *left, const struct source_place *right);

void sampling_free(struct profile_sampling *sampling);

#endif
