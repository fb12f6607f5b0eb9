#include "runtime/inside/system/clock.h"

#include "runtime/inside/system/syscall.h"

#include <time.h>

enum {
    READING_ATTEMPTS = 4
};

static uint64_t read_ns(clockid_t clock)
{
    struct timespec now = {0};
    SYSTEM_CALL(SYS_clock_gettime, clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t clock_kernel_ns(void)
{
    return read_ns(CLOCK_MONOTONIC_RAW);
}

uint64_t clock_thread_cpu_ns(void)
{
    return read_ns(CLOCK_THREAD_CPUTIME_ID);
}

struct clock_reading clock_read(enum clock_source source)
{
    /* The tightest bracket is the one that no interrupt fell into. */
    struct clock_reading best = {0};
    uint64_t tightest = UINT64_MAX;
    for (int attempt = 0; attempt < READING_ATTEMPTS; attempt++) {
        const uint64_t before = clock_ticks(source);
        const uint64_t ns = clock_kernel_ns();
        const uint64_t width = clock_ticks(source) - before;
        if (width < tightest) {
            tightest = width;
            best = (struct clock_reading){.ticks = before + width / 2, .ns = ns};
        }
    }
    return best;
}
