/* The mean time of a call of tick(). With "rdtsc", each call is between two bare timestamps.
 *
 * Usage: calls plain|rdtsc CALLS_PER_THREAD THREADS */
#include "bench.h"

#include <pthread.h>
#include <x86intrin.h>

enum {
    MAX_THREADS = 64
};

static long calls;
static int with_rdtsc;

static void *call_repeatedly(void *elapsed_ns)
{
    long start = now_ns();
    if (with_rdtsc) {
        for (long left = calls; left > 0; left--) {
            unsigned long before = __rdtsc();
            tick(left);
            unsigned long after = __rdtsc();
            __asm__ volatile("" : : "r"(before), "r"(after));
        }
    } else {
        for (long left = calls; left > 0; left--)
            tick(left);
    }
    *(long *)elapsed_ns = now_ns() - start;
    return NULL;
}

int main(int argc, char **argv)
{
    require(argc == 4, "usage: calls plain|rdtsc CALLS_PER_THREAD THREADS");
    with_rdtsc = strcmp(argv[1], "rdtsc") == 0;
    calls = strtol(argv[2], NULL, 10);
    long count = strtol(argv[3], NULL, 10);
    require(calls > 0 && count > 0 && count <= MAX_THREADS, "a number is out of range");

    pthread_t threads[MAX_THREADS];
    long elapsed_ns[MAX_THREADS];
    for (long i = 1; i < count; i++)
        require(pthread_create(&threads[i], NULL, call_repeatedly, &elapsed_ns[i]) == 0,
                "cannot start a thread");
    call_repeatedly(&elapsed_ns[0]);
    long total_ns = elapsed_ns[0];
    for (long i = 1; i < count; i++) {
        pthread_join(threads[i], NULL);
        total_ns += elapsed_ns[i];
    }
    printf("{\"ns\": %.3f, \"peak_kib\": %ld}\n", (double)total_ns / (double)(calls * count),
           peak_resident_kib());
    return 0;
}
