/* A function that is hot and short until standard input ends, and then slow. */
#include "../counted.h"
#include "spin.h"

enum {
    SHORT_CALLS = 2000000,
    LONG_CALLS = 50000,
    LONG_NS = 12000,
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
    REQUIRE(getchar() == EOF);
    REPEAT(LONG_CALLS, changeable(LONG_NS));
    return 0;
}
