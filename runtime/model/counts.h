/* Performance counters, as reports see them. Once the profile is settled, an array of readings is
 * empty or has one for each counter of the list, in that order. */
#ifndef RUNTIME_MODEL_COUNTS_H
#define RUNTIME_MODEL_COUNTS_H

#include "runtime/counters/metrics.h"
#include "runtime/model/distribution.h"

struct profile;

struct counted_thread {
    int32_t pid;
    int32_t tid;
    uint32_t threads; /* that were recorded as one, of which `tid` was the first */
    char *name;
    reading_array counters;
};

struct lifetime {
    uint64_t start_ns;
    uint64_t end_ns;
};

struct profile_counts {
    struct counter_list list; /* those of all the runs; readings borrow their names from here */
    reading_array program;
    double probes[COUNTER_LIMIT]; /* what the probes caused, which is not in `program` */
    ARRAY_OF(struct counted_thread) threads;
    ARRAY_OF(struct lifetime) lifetimes;
    bool has_unfinished_process;
    bool has_overflowed;
    double elapsed_ns; /* for which any process was alive, or NAN */
};

/* Finds it in the list or adds it. COUNTER_LIMIT if there is no room. */
uint32_t counts_index_of(struct profile_counts *counts, const struct counter_spec *spec);

/* Adds `part` to the reading at that index, lengthening the array if need be. */
void counts_add(const struct profile_counts *counts, reading_array *readings, uint32_t index,
                const struct counter_reading *part);

/* Fills the array up. A reading with fewer than `parts` becomes a lower bound. */
void counts_complete(const struct profile_counts *counts, reading_array *readings, uint64_t parts);

/* For spans that are each on one thread. `elapsed_ns` may be NAN. The caller frees the items. */
metric_array counts_metrics(const struct profile_counts *counts, const reading_array *readings,
                            double elapsed_ns);
metric_array counts_program_metrics(const struct profile_counts *counts);

void counts_settle(struct profile *profile);
void counts_free(struct profile_counts *counts);

#endif
