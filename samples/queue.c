/* A bounded job queue with two workers. The main thread calls submit(job); a worker calls
 * run(job) and finish(job). A job runs for 40 us, and every tenth for 400 us.
 *
 * Usage: queue [JOBS] */
#include "busy.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    DEFAULT_JOBS = 1000,
    WORKERS = 2,
    CAPACITY = 16,
    LIGHT_US = 40,
    HEAVY_US = 400,
    NO_MORE_JOBS = 0,
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t has_job, has_room;
    long jobs[CAPACITY];
    long added, taken;
} queue = {
    .lock = PTHREAD_MUTEX_INITIALIZER,
    .has_job = PTHREAD_COND_INITIALIZER,
    .has_room = PTHREAD_COND_INITIALIZER,
};

static atomic_ulong checksum;

static void queue_add(long job)
{
    pthread_mutex_lock(&queue.lock);
    while (queue.added - queue.taken == CAPACITY)
        pthread_cond_wait(&queue.has_room, &queue.lock);
    queue.jobs[queue.added++ % CAPACITY] = job;
    pthread_cond_signal(&queue.has_job);
    pthread_mutex_unlock(&queue.lock);
}

static long queue_take(void)
{
    pthread_mutex_lock(&queue.lock);
    while (queue.added == queue.taken)
        pthread_cond_wait(&queue.has_job, &queue.lock);
    long job = queue.jobs[queue.taken++ % CAPACITY];
    pthread_cond_signal(&queue.has_room);
    pthread_mutex_unlock(&queue.lock);
    return job;
}

/* A function that the compiler inlines leaves nothing to probe, hence noinline. */
__attribute__((noinline)) void submit(long job)
{
    queue_add(job);
}

__attribute__((noinline)) unsigned long run(long job, long microseconds)
{
    keep_busy(1000 * microseconds);
    return job * 0x9e3779b97f4a7c15UL;
}

__attribute__((noinline)) void finish(long job, unsigned long result)
{
    checksum += result ^ job;
}

static void *work(void *unused)
{
    for (long job = queue_take(); job != NO_MORE_JOBS; job = queue_take())
        finish(job, run(job, job % 10 == 0 ? HEAVY_US : LIGHT_US));
    return unused;
}

int main(int argc, char **argv)
{
    long jobs = argc > 1 ? strtol(argv[1], NULL, 10) : DEFAULT_JOBS;
    if (jobs <= 0) {
        fputs("usage: queue [JOBS]\n", stderr);
        return 2;
    }

    pthread_t workers[WORKERS];
    for (int i = 0; i < WORKERS; i++) {
        if (pthread_create(&workers[i], NULL, work, NULL) != 0) {
            fputs("queue: cannot start a worker\n", stderr);
            return 1;
        }
    }
    for (long job = 1; job <= jobs; job++)
        submit(job);
    for (int i = 0; i < WORKERS; i++)
        queue_add(NO_MORE_JOBS);
    for (int i = 0; i < WORKERS; i++)
        pthread_join(workers[i], NULL);

    printf("finished %ld jobs, checksum %016lx\n", jobs, (unsigned long)checksum);
    return 0;
}
