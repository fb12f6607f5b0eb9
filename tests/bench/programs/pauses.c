/* The distribution of the time that a call of tick() takes, as its caller sees it. */
#include "bench.h"

enum {
    CALLS = 2000000
};

static long samples[CALLS];

static int compare(const void *left, const void *right)
{
    long a = *(const long *)left, b = *(const long *)right;
    return (a > b) - (a < b);
}

int main(void)
{
    /* Fault the pages in now, so that the faults that are measured are the profiler's. */
    memset(samples, 1, sizeof samples);
    for (long i = 0; i < CALLS; i++) {
        long start = now_ns();
        tick(i);
        samples[i] = now_ns() - start;
    }
    qsort(samples, CALLS, sizeof samples[0], compare);
    printf("{\"p50\": %ld, \"p99\": %ld, \"p99.9\": %ld, \"p99.99\": %ld, \"max\": %ld}\n",
           samples[CALLS / 2], samples[CALLS - CALLS / 100], samples[CALLS - CALLS / 1000],
           samples[CALLS - CALLS / 10000], samples[CALLS - 1]);
    return 0;
}
