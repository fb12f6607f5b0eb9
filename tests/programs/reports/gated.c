/* A program of many functions, in which one takes much of the time and can be made slower.
 *
 * Usage: gated few|single|sleeping|varied|rare|hot PERCENT [threaded] */
#include "../counted.h"
#include "../durations/spin.h"

static const char *kind;
static long percent;
static volatile long sink;

/* CPU time, so that a shared core lengthens a call as it does real work. */
COUNTED static void heavy(long us)
{
    COUNT();
    const long ns = 10 * us * percent;
    if (strcmp(kind, "sleeping") == 0)
        nanosleep(&(struct timespec){.tv_nsec = ns}, NULL);
    else
        for (const long end = cpu_ns() + ns; cpu_ns() < end;)
            continue;
}

COUNTED static void hot(long steps)
{
    unsigned long state = (unsigned long)sink;
    while (steps--)
        state = state * 6364136223846793005UL + (state >> 29);
    sink = (long)state;
}

#define LIGHT(number)                                                                              \
    COUNTED static void light_##number(void)                                                       \
    {                                                                                              \
        for (int i = 0; i < (number); i++)                                                         \
            sink = sink + i;                                                                       \
    }
#define CALL(number) light_##number();
#define EIGHT(X, tens)                                                                             \
    X(tens##0) X(tens##1) X(tens##2) X(tens##3) X(tens##4) X(tens##5) X(tens##6) X(tens##7)
#define ALL(X)                                                                                     \
    EIGHT(X, 10) EIGHT(X, 11) EIGHT(X, 12) EIGHT(X, 13) EIGHT(X, 14) EIGHT(X, 15) EIGHT(X, 16)
ALL(LIGHT)

static void *work(void *unused)
{
    for (long round = 0; round < 200; round++) {
        ALL(CALL)
        if (strcmp(kind, "varied") == 0)
            heavy(10 + round * 37 % 200);
        else if (strcmp(kind, "hot") == 0)
            REPEAT(2000, hot(percent));
        else if (strcmp(kind, "rare") == 0)
            heavy(round % 50 ? 0 : 10000);
        else if (strcmp(kind, "single") == 0 ? round == 100 : round % 50 == 0)
            heavy(strcmp(kind, "single") == 0 ? 40000 : 10000);
    }
    return unused;
}

int main(int argc, char **argv)
{
    REQUIRE(argc >= 3);
    kind = argv[1];
    percent = strtol(argv[2], NULL, 10);
    if (argc > 3)
        join_thread(start_thread_on(work, NULL));
    else
        work(NULL);
    return 0;
}
