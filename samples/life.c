/* A day in a programmer's life, repeated: eat for 100 us, doze for 2 ms, code for 500 us.
 * The durations are known, so a report can be checked against them.
 *
 * Usage: life [DAYS] */
#include "busy.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    DEFAULT_DAYS = 100,
    EAT_NS = 100 * 1000,
    DOZE_NS = 2000 * 1000,
    WAKING_NS = 200 * 1000, /* a sleep always overshoots, so its end is waited out */
    CODE_NS = 500 * 1000,
};

/* A function that the compiler inlines leaves nothing to probe, hence noinline. */
__attribute__((noinline)) void eat(void)
{
    keep_busy(EAT_NS);
}

/* Latency is time on the clock, so sleeping counts: a CPU profiler would not see this one. */
__attribute__((noinline)) void doze(void)
{
    long end = now_ns() + DOZE_NS;
    struct timespec rest = {.tv_nsec = DOZE_NS - WAKING_NS};
    while (nanosleep(&rest, &rest) != 0) {
    }
    keep_busy(end - now_ns());
}

__attribute__((noinline)) void code(void)
{
    keep_busy(CODE_NS);
}

int main(int argc, char **argv)
{
    long days = argc > 1 ? strtol(argv[1], NULL, 10) : DEFAULT_DAYS;
    if (days <= 0) {
        fputs("usage: life [DAYS]\n", stderr);
        return 2;
    }
    for (long day = 0; day < days; day++) {
        eat();
        doze();
        code();
    }
    printf("lived %ld days\n", days);
    return 0;
}
