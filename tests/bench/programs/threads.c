/* Peak memory with many threads alive at once, each calling its own few of the leaves.
 *
 * Usage: threads THREADS FUNCTIONS_PER_THREAD */
#include "bench.h"

#include <pthread.h>

/* Enough calls to go round a thread's ring several times. */
enum {
    MAX_THREADS = 1000,
    CALLS_PER_THREAD = 20000,
    STACK_BYTES = 256 * 1024
};

extern long (*leaves[])(long);
extern long leaf_count;

static long functions_per_thread;
static pthread_barrier_t all_done;

static void *call_leaves(void *thread_number)
{
    long first = (long)thread_number * functions_per_thread;
    for (long call = 0; call < CALLS_PER_THREAD; call++)
        leaves[(first + call % functions_per_thread) % leaf_count](call);
    pthread_barrier_wait(&all_done);
    return NULL;
}

int main(int argc, char **argv)
{
    require(argc == 3, "usage: threads THREADS FUNCTIONS_PER_THREAD");
    long count = strtol(argv[1], NULL, 10);
    functions_per_thread = strtol(argv[2], NULL, 10);
    require(count > 0 && count <= MAX_THREADS && functions_per_thread > 0,
            "a number is out of range");

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_barrier_init(&all_done, NULL, count);
    pthread_t threads[MAX_THREADS];
    for (long i = 0; i < count; i++)
        require(pthread_create(&threads[i], &attributes, call_leaves, (void *)i) == 0,
                "cannot start a thread");
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("{\"peak_kib\": %ld}\n", peak_resident_kib());
    return 0;
}
