/* Busy waiting that reports how long it really took, preemption included. */
#pragma once

#include <time.h>

static inline __attribute__((always_inline)) long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

static inline __attribute__((always_inline)) long cpu_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * 1000000000L + used.tv_nsec;
}

static inline __attribute__((always_inline)) long spin_for(long ns)
{
    long start = now_ns();
    long elapsed = 0;
    while (elapsed < ns)
        elapsed = now_ns() - start;
    return elapsed;
}
