/* Keeps a CPU busy for a known time. Inlined, so that the time is its caller's own. */
#ifndef SAMPLES_BUSY_H
#define SAMPLES_BUSY_H

#include <time.h>

static inline __attribute__((always_inline)) long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

static inline __attribute__((always_inline)) void keep_busy(long ns)
{
    long end = now_ns() + ns;
    while (now_ns() < end) {
    }
}

#endif
