/* Decides how many calls of a paced function pass untimed before the next one is timed.
 *
 * Each thread keeps the time that it spends in the slow path within a budget. While it is within
 * it, every call is timed. Beyond it, the thread widens the least time between two timed calls of
 * one function, which thins out the hottest functions first. Long functions are always timed. */
#ifndef RUNTIME_RECORDING_PACING_H
#define RUNTIME_RECORDING_PACING_H

#include "runtime/recording/fold.h"

struct pacer {
    int64_t spacing; /* in time units; 0 while every call is timed */
    int64_t credit;  /* overhead that the thread may still cause, in time units */
    int64_t window_start;
    int64_t window_cost;
    uint64_t random;
};

void pacer_begin(struct pacer *pacer, uint64_t seed);

/* Accounts for one pass through the slow path on behalf of a paced function. */
void pacer_charge(struct pacer *pacer, int64_t now, int64_t cost);

/* Gives a paced call's new frame its weight, and returns how many calls to let pass after it. */
uint32_t pacer_sample(struct pacer *pacer, struct fold *fold, struct call_frame *frame);

#endif
