/* Calls a function once for each duration and prints what the program itself measured: the cost
 * of reading the clock, then for each call the nanoseconds spent spinning in the function, spinning
 * in its child, and from just before the call to just after.
 *
 * Usage: durations FUNCTION NS... */
#include "spin.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_CALLS = 4096,
    CHILD_FACTOR = 3,
    DEPTH = 10,
    BATCHES = 100,
    READS_PER_BATCH = 100
};

long tail_direct(long ns);
long tail_plt(long ns);
long tail_twice(long ns);

static long child_ns;

__attribute__((noinline)) long spin(long ns)
{
    return spin_for(ns);
}

__attribute__((noinline)) long parent(long ns)
{
    long own_ns = spin_for(ns / 2);
    child_ns = spin(ns * CHILD_FACTOR);
    return own_ns + spin_for(ns / 2);
}

__attribute__((noinline)) long recurse(long ns)
{
    /* Through a volatile pointer, or the compiler would make a loop of it. */
    static long (*volatile again)(long) = recurse;
    static int depth;
    long own_ns = spin_for(ns);
    if (++depth < DEPTH)
        own_ns += again(ns);
    depth--;
    return own_ns;
}

static const struct {
    const char *name;
    long (*call)(long ns);
} functions[] = {
    {"spin", spin},         {"parent", parent},
    {"recurse", recurse},   {"tail_direct", tail_direct},
    {"tail_plt", tail_plt}, {"tail_twice", tail_twice},
};

static long clock_read_ns(void)
{
    long best = LONG_MAX;
    for (int batch = 0; batch < BATCHES; batch++) {
        long start = now_ns(), end = start;
        for (int read = 0; read < READS_PER_BATCH; read++)
            end = now_ns();
        best = end - start < best ? end - start : best;
    }
    return best / READS_PER_BATCH;
}

static void measure(long (*call)(long), char **durations, int count)
{
    static struct {
        long own_ns, child_ns, outer_ns;
    } calls[MAX_CALLS];

    for (int i = 0; i < count; i++) {
        long ns = strtol(durations[i], NULL, 10);
        long start = now_ns();
        long own_ns = call(ns);
        calls[i].outer_ns = now_ns() - start;
        calls[i].own_ns = own_ns;
        calls[i].child_ns = child_ns;
    }
    printf("%ld\n", clock_read_ns());
    for (int i = 0; i < count; i++)
        printf("%ld %ld %ld\n", calls[i].own_ns, calls[i].child_ns, calls[i].outer_ns);
}

int main(int argc, char **argv)
{
    if (argc < 3 || argc - 2 > MAX_CALLS)
        return 2;
    for (size_t i = 0; i < sizeof functions / sizeof functions[0]; i++) {
        if (strcmp(argv[1], functions[i].name) == 0) {
            measure(functions[i].call, argv + 2, argc - 2);
            return 0;
        }
    }
    return 2;
}
