/* Hot functions that are long once in a while, and then only by making many short calls.
 * Prints the CPU time of those rare calls. With an argument, it works in a thread. */
#include "../counted.h"
#include "spin.h"

enum {
    ROUNDS = 6,
    SHORT_CALLS = 300000,
    LONG_STEPS = 2000000,
};

COUNTED static void step(void)
{
    COUNT();
}

COUNTED static void execute(long steps)
{
    volatile char other_page[5000];
    other_page[0] = 0;
    COUNT();
    REPEAT(steps, step());
    (void)other_page[0];
}

COUNTED static void statement(long steps)
{
    COUNT();
    execute(steps);
    KEEP_FRAME();
}

COUNTED static void wrapper(long steps)
{
    statement(steps);
}

static void *work(void *unused)
{
    long long_ns = 0;
    for (int round = 0; round < ROUNDS; round++) {
        for (int call = 0; call < SHORT_CALLS; call++)
            wrapper(1);
        const long start = cpu_ns();
        wrapper(LONG_STEPS);
        long_ns += cpu_ns() - start;
    }
    fprintf(stderr, "measured long_ns %ld\n", long_ns / ROUNDS);
    return unused;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        join_thread(start_thread_on(work, argv));
    else
        work(NULL);
    print_calls();
    return 0;
}
