/* Jobs are submitted and finished, by one thread or by two. A job's key is its slot, so keys are
 * reused.
 *
 * Usage: relay JOBS THREADS */
#include "bench.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum {
    SLOTS = 4096
};

static long jobs;
static atomic_long submitted;
static atomic_long finished;

__attribute__((noinline)) void submit(long slot)
{
    __asm__ volatile("" : : "r"(slot));
    atomic_store_explicit(&submitted, submitted + 1, memory_order_release);
}

__attribute__((noinline)) void finish(long slot)
{
    __asm__ volatile("" : : "r"(slot));
    atomic_store_explicit(&finished, finished + 1, memory_order_release);
}

static void *finish_jobs(void *unused)
{
    for (long job = 0; job < jobs; job++) {
        while (submitted == job)
            sched_yield();
        finish(job % SLOTS);
    }
    return unused;
}

static void relay_jobs(void)
{
    pthread_t finisher = 0;
    require(pthread_create(&finisher, NULL, finish_jobs, NULL) == 0, "cannot start a thread");
    for (long job = 0; job < jobs; job++) {
        while (job - finished == SLOTS)
            sched_yield();
        submit(job % SLOTS);
    }
    pthread_join(finisher, NULL);
}

int main(int argc, char **argv)
{
    require(argc == 3, "usage: relay JOBS THREADS");
    jobs = strtol(argv[1], NULL, 10);
    const long start = now_ns();
    if (strcmp(argv[2], "1") == 0) {
        for (long job = 0; job < jobs; job++) {
            submit(job % SLOTS);
            finish(job % SLOTS);
        }
    } else {
        relay_jobs();
    }
    printf("{\"ns\": %.3f, \"peak_kib\": %ld}\n", (double)(now_ns() - start) / (double)jobs,
           peak_resident_kib());
    return 0;
}
