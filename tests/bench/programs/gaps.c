/* A thread calls tick() without rest. Each line of input gets the longest time, in nanoseconds,
 * between two of its calls since the line before. */
#include "bench.h"

#include <pthread.h>

static long longest;

static void *spin(void *unused)
{
    for (long before = now_ns();;) {
        tick(1);
        const long now = now_ns();
        if (now - before > __atomic_load_n(&longest, __ATOMIC_RELAXED))
            __atomic_store_n(&longest, now - before, __ATOMIC_RELAXED);
        before = now;
    }
    return unused;
}

int main(void)
{
    pthread_t thread;
    require(pthread_create(&thread, NULL, spin, NULL) == 0, "cannot start a thread");
    for (char line[16]; fgets(line, sizeof line, stdin); fflush(stdout))
        printf("%ld\n", __atomic_exchange_n(&longest, 0, __ATOMIC_RELAXED));
    return 0;
}
