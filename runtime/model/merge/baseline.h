/* The earlier of an interval's two readings, which is taken away from the later. */
#ifndef RUNTIME_MODEL_MERGE_BASELINE_H
#define RUNTIME_MODEL_MERGE_BASELINE_H

#include "runtime/model/interval.h"
#include "runtime/model/merge/builder.h"

struct baseline_function;

struct baseline {
    string_array modules; /* their build ids, or paths */
    struct baseline_function *functions;
    uint64_t read_at_ns;
    uint64_t reset_at;
    uint64_t calls;
    uint64_t lost_events;
};

/* Settles a reading and takes its profile over, and makes that reading the baseline of the next
 * interval. The first baseline is all zeros. The caller frees the interval's profile. */
void interval_make(struct interval *interval, struct baseline *baseline,
                   struct profile_builder *reading, uint64_t read_at_ns, uint64_t reset_at);

void baseline_free(struct baseline *baseline);

#endif
