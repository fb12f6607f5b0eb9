/* Decides how many calls of a paced function pass untimed before the next one is timed.
 *
 * Each thread keeps the time that it spends in the slow path within a budget. While it is within
 * it, every call is timed. Beyond it, the thread widens the least time between two timed calls of
 * one function, which thins out the hottest functions first. Long functions are always timed. */
#ifndef RUNTIME_INSIDE_RECORD_PACING_H
#define RUNTIME_INSIDE_RECORD_PACING_H

#include "runtime/inside/fold/fold.h"

struct pacer {
    int64_t spacing;      /* in time units; 0 while every call is timed */
    int64_t credit;       /* overhead that the thread may still cause, in time units */
    int64_t typical_cost; /* of timing one call */
    int64_t unpaid;       /* time in the slow path since the last paced entry */
    uint64_t untimed_calls;
    int64_t window_start;
    int64_t window_cost;
    uint64_t random;
    uint32_t spare_timings;
    uint32_t paced_functions;
};

void pacer_begin(struct pacer *pacer, uint64_t seed);

struct lane;

/* Folds the entry of a paced call that is to be timed. Returns how many calls to let pass after it.
 */
uint32_t pacing_enter(struct lane *lane, uint32_t function, const uint64_t *stack_pointer,
                      int64_t now);

/* Folds a return. */
void pacing_leave(struct lane *lane, uint32_t site, const uint64_t *stack_pointer, int64_t now);

#endif
