#include "runtime/support/parallel.h"

#include <pthread.h>
#include <sched.h>

struct work {
    uint32_t count;
    uint32_t batch;
    void (*job)(void *, uint32_t, uint32_t);
    void *context;
    uint32_t next_index;
    uint32_t next_worker;
};

static void run_batches(struct work *work, uint32_t worker)
{
    for (;;) {
        const uint32_t first = __atomic_fetch_add(&work->next_index, work->batch, __ATOMIC_RELAXED);
        if (first >= work->count)
            return;
        for (uint32_t i = first; i < first + work->batch && i < work->count; i++)
            work->job(work->context, i, worker);
    }
}

static void *run_worker(void *argument)
{
    struct work *work = argument;
    run_batches(work, __atomic_add_fetch(&work->next_worker, 1, __ATOMIC_RELAXED));
    return NULL;
}

void parallel_each(uint32_t count, uint32_t batch, void (*job)(void *, uint32_t, uint32_t),
                   void *context)
{
    struct work work = {.count = count, .batch = batch, .job = job, .context = context};
    cpu_set_t cores;
    const int core_count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
    pthread_t threads[PARALLEL_WORKER_LIMIT - 1];
    uint32_t started = 0;
    /* A thread that cannot be started leaves its share to the others. */
    while ((int)started + 1 < core_count && started + 1 < PARALLEL_WORKER_LIMIT &&
           (started + 1) * batch < count &&
           pthread_create(&threads[started], NULL, run_worker, &work) == 0)
        started++;
    run_batches(&work, 0);
    while (started > 0)
        pthread_join(threads[--started], NULL);
}
