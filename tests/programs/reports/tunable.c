/* A program in which one thing at a time can be made slower. Each setting is a percentage.
 *
 * Usage: tunable [wait=100] [compute=100] [calls=100] [tail=100] [once=100] [stall=0] */
#include "../durations/spin.h"

#include <stdlib.h>
#include <string.h>

#define KEPT __attribute__((noinline))

static volatile unsigned long sink;

KEPT void wait_a_while(long ns)
{
    sink = spin_for(ns);
}

KEPT void compute(long steps)
{
    unsigned long state = sink;
    for (long i = 0; i < steps; i++)
        state = state * 6364136223846793005UL + (state >> 29);
    sink = state;
}

KEPT void repeated(void)
{
    sink = spin_for(20000);
}

KEPT void mostly_quick(long ns)
{
    sink = spin_for(ns) + 1;
}

KEPT void once(long ns)
{
    sink = spin_for(ns) + 2;
}

KEPT void tiny(void)
{
    sink = sink + 1;
}

static long setting(char **argv, const char *prefix, long otherwise)
{
    for (argv++; *argv; argv++)
        if (strncmp(*argv, prefix, strlen(prefix)) == 0)
            return strtol(*argv + strlen(prefix), NULL, 10);
    return otherwise;
}

int main(__attribute__((unused)) int argc, char **argv)
{
    for (long round = 0; round < 200; round++) {
        wait_a_while(
            1000 * (setting(argv, "wait=", 100) + (round == 100 ? setting(argv, "stall=", 0) : 0)));
        compute(500 * setting(argv, "compute=", 100));
        for (long i = 0; i < 10; i++) {
            mostly_quick(i ? 2000 : 200 * setting(argv, "tail=", 100));
            tiny();
        }
    }
    for (long i = 2 * setting(argv, "calls=", 100); i > 0; i--)
        repeated();
    once(200000 * setting(argv, "once=", 100));
    return 0;
}
