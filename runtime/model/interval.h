/* What happened between two readings of a recording that adds up, unless it is reset. */
#ifndef RUNTIME_MODEL_INTERVAL_H
#define RUNTIME_MODEL_INTERVAL_H

#include "runtime/model/profile.h"

struct baseline_function;

struct baseline {
    string_array modules; /* their build ids, or paths */
    struct baseline_function *functions;
    uint64_t read_at_ns;
    uint64_t reset_at;
    uint64_t calls;
    uint64_t lost_events;
};

struct interval {
    struct profile profile; /* settled; `called` also has the functions that only ran on */
    double ns;
    uint64_t calls;
    bool was_reset; /* at some unknown time in it, so it is left empty */
};

/* Takes over an unsettled profile, and makes that reading the baseline of the next interval.
 * The first baseline is all zeros. The caller frees the interval's profile. */
void interval_make(struct interval *interval, struct baseline *baseline, struct profile *reading,
                   uint64_t read_at_ns, uint64_t reset_at);

void baseline_free(struct baseline *baseline);

#endif
