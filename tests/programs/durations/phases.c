/* A function that is hot and short until it reads a number of nanoseconds, and then that slow. */
#include "../counted.h"
#include "spin.h"

enum {
    SHORT_CALLS = 2000000,
    LONG_CALLS = 10000,
};

COUNTED static void changeable(long ns)
{
    COUNT();
    if (ns)
        spin_for(ns);
}

int main(void)
{
    REPEAT(SHORT_CALLS, changeable(0));
    puts("waiting");
    fflush(stdout);
    char line[32];
    REQUIRE(fgets(line, sizeof line, stdin));
    const long long_ns = strtol(line, NULL, 10);
    REPEAT(LONG_CALLS, changeable(long_ns));
    return 0;
}
