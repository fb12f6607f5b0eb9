/* A function that is hot and short, and then spends a long time in its own body.
 * Prints the CPU time of one long call, and of the whole program. */
#include "../counted.h"
#include "spin.h"

enum {
    LONG_CALLS = 1500
};

COUNTED static void changeable(long steps)
{
    COUNT();
    REPEAT(steps, (void)0);
}

COUNTED static void occasional(void)
{
    COUNT();
}

int main(void)
{
    const long start = cpu_ns();
    REPEAT(5000000, changeable(0));
    REPEAT(100, occasional());
    const long turn = cpu_ns();
    REPEAT(LONG_CALLS, changeable(300000));
    const long end = cpu_ns();
    fprintf(stderr, "measured long_ns %ld\nmeasured all_ns %ld\n", (end - turn) / LONG_CALLS,
            end - start);
    print_calls();
    return 0;
}
