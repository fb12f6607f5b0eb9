/* Calls with known counts on the simulated PMU, whose events wait and whose threads move. */
#include "../counted.h"
#include "simulated_pmu.h"

#include <sched.h>
#include <sys/syscall.h>

enum {
    WORK = 1000,
    MANY_THREADS = 100,
    CROWD = 140,
};

static void tell(enum pmu_request request, long amount)
{
    REQUIRE(syscall(SYS_perf_event_open, 0L, (long)request, amount) == 0);
}

COUNTED static void work(void)
{
    COUNT();
    tell(PMU_EXECUTE, WORK);
}

/* As much, with a change half way. */
COUNTED static void split(enum pmu_request request, long amount)
{
    COUNT();
    tell(PMU_EXECUTE, WORK / 2);
    tell(request, amount);
    tell(PMU_EXECUTE, WORK / 2);
}

COUNTED static void early(void)
{
    COUNT();
    tell(PMU_EXECUTE, WORK);
}

COUNTED static void late(void)
{
    COUNT();
    tell(PMU_EXECUTE, WORK);
}

SCENARIO(waiting)
{
    early();
    REPEAT(2, work());
    split(PMU_SET_WAITING, 1);
    REPEAT(2, work());
    late();
    tell(PMU_EXECUTE, 20L * WORK);
    split(PMU_SET_WAITING, 0);
    work();
}

SCENARIO(moving)
{
    early();
    work();
    split(PMU_MOVE_TO_CORE, 1);
    work();
    late();
    split(PMU_MOVE_TO_CORE, 0);
    work();
}

SCENARIO(closing)
{
    work();
    closefrom(3);
    split(PMU_MOVE_TO_CORE, 1);
    work();
}

static void *pass_no_probe(void *unused)
{
    tell(PMU_EXECUTE, WORK);
    return unused;
}

static pthread_barrier_t done;

static void *stay(void *is_running)
{
    work();
    tell(PMU_EXECUTE, WORK);
    if (is_running)
        tell(PMU_KEEP_RUNNING, 0);
    pthread_barrier_wait(&done);
    pause();
    return NULL;
}

/* 106 times the work. */
SCENARIO(family)
{
    work();
    REPEAT(MANY_THREADS, join_thread(start_thread_on(pass_no_probe, NULL)));
    const pid_t child = fork();
    if (child == 0)
        _exit(pass_no_probe(NULL) != NULL);
    wait_for_success(child);
    pthread_barrier_init(&done, NULL, 3);
    start_thread_on(stay, NULL);
    start_thread_on(stay, &done);
    pthread_barrier_wait(&done);
}

static int wait_for_ever(void *unused)
{
    __asm__ volatile("1: mov %0, %%eax; syscall; jmp 1b" : : "i"(SYS_pause));
    return unused != NULL;
}

SCENARIO(cloned)
{
    static _Alignas(16) char stack[65536];
    work();
    REQUIRE(clone(wait_for_ever, stack + sizeof stack, CLONE_VM | CLONE_SIGHAND | CLONE_THREAD,
                  NULL) > 0);
}

static void *join_crowd(void *started)
{
    work();
    pthread_barrier_wait(started);
    pause();
    return NULL;
}

SCENARIO(crowd)
{
    static pthread_barrier_t started;
    pthread_barrier_init(&started, NULL, CROWD + 1);
    for (int i = 0; i < CROWD; i++)
        start_thread_on(join_crowd, &started);
    pthread_barrier_wait(&started);
    FILE *maps = fopen("/proc/self/maps", "r");
    int pages = 0;
    for (char line[1024]; fgets(line, sizeof line, maps);)
        pages += strstr(line, "memfd:event") != NULL;
    printf("measured pages %d\n", pages);
}

SCENARIO_MAIN()
