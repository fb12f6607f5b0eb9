/* Functions that cause a known number of events, in threads and processes of all kinds. */
#include "../counted.h"
#include "causes.h"

#include <fcntl.h>

enum {
    PAGES = 100,
    CALLS = 20,
    MANY_THREADS = 300,
};

COUNTED static void touch(size_t pages)
{
    COUNT();
    cause_faults(pages);
}

COUNTED static void nap(size_t times)
{
    COUNT();
    cause_switches(times);
}

COUNTED static void burn(uint64_t ns)
{
    COUNT();
    cause_user_time(ns);
}

COUNTED static void nothing(void)
{
    COUNT();
}

COUNTED static void descend(int depth)
{
    COUNT();
    cause_faults(PAGES);
    if (depth > 1)
        descend(depth - 1);
    KEEP_FRAME();
}

/* 2,900 faults, of which the last call has 1,000. */
static void *work(void *unused)
{
    for (int i = 1; i <= CALLS; i++)
        touch(i < CALLS ? PAGES : 10 * PAGES);
    return unused;
}

static void *work_and_stay(void *done)
{
    work(NULL);
    cause_faults(5 * (size_t)PAGES);
    pthread_barrier_wait(done);
    pause();
    return NULL;
}

static void *touch_once(void *unused)
{
    touch(10);
    return unused;
}

SCENARIO(plain)
{
    work(NULL);
    const long switches = switches_of(RUSAGE_THREAD);
    const uint64_t start = thread_cpu_ns();
    REPEAT(10, nap(5));
    const uint64_t awake = thread_cpu_ns();
    fprintf(stderr, "measured nap_switches %ld\nmeasured nap_cpu_ns %lu\n",
            switches_of(RUSAGE_THREAD) - switches, awake - start);
    REPEAT(2, burn(10000000));
    fprintf(stderr, "measured burn_cpu_ns %lu\n", thread_cpu_ns() - awake);
    REPEAT(10000, nothing());
    descend(5);
}

SCENARIO(family)
{
    work(NULL);
    join_thread(start_thread_on(work, NULL));
    const pid_t child = fork();
    if (child == 0)
        _exit(work(NULL) != NULL);
    wait_for_success(child);
}

SCENARIO(many_threads)
{
    REPEAT(MANY_THREADS, join_thread(start_thread_on(touch_once, NULL)));
}

SCENARIO(lingering)
{
    static pthread_barrier_t done;
    pthread_barrier_init(&done, NULL, 2);
    start_thread_on(work_and_stay, &done);
    pthread_barrier_wait(&done);
}

SCENARIO(closing)
{
    work(NULL);
    closefrom(3);
    printf("%d\n", open("/dev/null", O_RDONLY));
    work(NULL);
}

SCENARIO(replaced)
{
    work(NULL);
    execl("/proc/self/exe", "calls", "family", NULL);
}

SCENARIO(killed)
{
    work(NULL);
    raise(SIGKILL);
}

SCENARIO_MAIN()
