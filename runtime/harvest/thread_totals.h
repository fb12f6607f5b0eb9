/* Gathers one thread's statistics as rows of functions and of contexts. Estimates for paced
 * functions are made here, since each thread paces at its own rates. */
#ifndef RUNTIME_HARVEST_THREAD_TOTALS_H
#define RUNTIME_HARVEST_THREAD_TOTALS_H

#include "runtime/harvest/state.h"

struct thread_totals {
    struct harvest *harvest;
    Stored__Thread *thread;
    struct function_totals *functions;
    double stub_share; /* of the CPU samples */
    double cpu_sample_period;
};

/* Fails, having added what it could, if the heap's references do not hold. */
bool thread_totals_add_fold(struct thread_totals *totals, const struct fold *fold);
void thread_totals_add_count(struct thread_totals *totals, uint32_t function, uint64_t calls);
/* Also frees. */
void thread_totals_commit(struct thread_totals *totals);

#endif
