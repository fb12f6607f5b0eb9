#include "runtime/counters/tsc_rate.h"

#include "runtime/inside/system/clock.h"

#include <time.h>

enum {
    SPAN_NS = 5000000
};

double tsc_rate_measure(void)
{
    const struct clock_reading first = clock_read(CLOCK_SOURCE_TSC);
    while (clock_kernel_ns() - first.ns < SPAN_NS)
        nanosleep(&(struct timespec){.tv_nsec = SPAN_NS}, NULL);
    const struct clock_reading last = clock_read(CLOCK_SOURCE_TSC);
    return (double)(last.ticks - first.ticks) * 1e9 / (double)(last.ns - first.ns);
}
