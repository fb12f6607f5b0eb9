/* How much of a change between two runs may be time spent waiting for a CPU. */
#ifndef RUNTIME_MODEL_COMPARISON_COMPARISON_WAITING_H
#define RUNTIME_MODEL_COMPARISON_COMPARISON_WAITING_H

#include "runtime/model/comparison/comparison.h"

#include <math.h>

/* A shared machine runs the same code this much faster or slower, with no other sign of it. */
static const double machine_factor = 1.18;
static const double stall_ns = 10e6;
/* A call that is longer loses time slices whenever its core is shared. */
static const double long_call_ns = 500e3;

/* What the other rows say about the machine, for a change from one side to the other. */
struct backdrop {
    double drift;
    double least_added_ns;
    double crowding; /* how much longer the long calls may be */
    uint64_t least_calls;
    double sharing;
    double significant_factor; /* with the drift and the sharing */
    double all_self_ns;
    struct cpu_use from;
    struct cpu_use to;
};

/* One row, in one direction. */
struct change {
    const struct measurement *from;
    const struct measurement *to;
    const struct backdrop *backdrop;
    double whole_ns; /* what makes a change significant */
    bool may_overlap;
};

static inline double percentile_of(const struct measurement *side, double percent)
{
    return distribution_percentile(&side->durations, percent);
}

static inline double fewer_calls(const struct change *change)
{
    return fmin((double)change->from->timed, (double)change->to->timed);
}

/* What the calls of `to` take beyond as many of `from`. */
double change_added_ns(const struct change *change);

/* Recursive calls, and transactions that are under way together, all wait when one thread does. */
double change_overlap(const struct change *change);

/* The mean call of `from`, less what it is known to have waited. */
double change_unhindered_mean_ns(const struct change *change);

/* Long calls lose time slices. And where threads wait for each other, the scheduler decides how
 * many of the calls block. */
bool change_may_have_waited(const struct change *change, double percent);

/* The most that a call of `to` spent waiting for a CPU, on average. */
double change_waiting_ns(const struct change *change);

/* How much slower code may have run on that side, for having had more neighbours. */
double comparison_sharing(const struct comparison *comparison, enum side side);

#endif
