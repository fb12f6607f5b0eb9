/* The timestamp source, and the readings that relate it to nanoseconds. */
#ifndef RUNTIME_INSIDE_SYSTEM_CLOCK_H
#define RUNTIME_INSIDE_SYSTEM_CLOCK_H

#include "runtime/inside/journal/format.h"
#include "runtime/inside/system/arch/arch.h"

uint64_t clock_kernel_ns(void);
uint64_t clock_thread_cpu_ns(void);

static inline uint64_t clock_ticks(enum clock_source source)
{
    return source == CLOCK_SOURCE_TSC ? arch_read_clock() : clock_kernel_ns();
}

static inline struct clock_reading clock_now(enum clock_source source)
{
    const uint64_t ns = clock_kernel_ns();
    return (struct clock_reading){.ticks = clock_ticks(source), .ns = ns};
}

static inline uint64_t clock_ticks_per_1024_ns(struct clock_reading from, struct clock_reading to)
{
    return (to.ticks - from.ticks) / (((to.ns - from.ns) >> 10) + 1);
}

/* The same instant on both clocks. The rate is the slope between two of these. */
struct clock_reading clock_read(enum clock_source source);

#endif
