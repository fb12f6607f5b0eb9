/* The timestamp source, and the samples that relate it to nanoseconds. */
#ifndef RUNTIME_RECORDING_CLOCK_H
#define RUNTIME_RECORDING_CLOCK_H

#include "runtime/profile/format.h"

uint64_t clock_kernel_ns(void);

static inline uint64_t clock_ticks(enum clock_source source)
{
    return source == CLOCK_SOURCE_TSC ? __builtin_ia32_rdtsc() : clock_kernel_ns();
}

/* The same instant on both clocks. The rate is the slope between two of these. */
struct clock_sample clock_sample(enum clock_source source);

#endif
