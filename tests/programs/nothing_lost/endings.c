/* Ends abruptly with two calls open, while another thread sleeps with calls in its ring. */
#include "../counted.h"

#include <semaphore.h>
#include <sys/mman.h>
#include <sys/syscall.h>

static sem_t *ready;

COUNTED static void *work_then_sleep(void *unused)
{
    COUNT();
    scramble_times(4321);
    sem_post(ready);
    for (;;)
        pause();
    return unused;
}

COUNTED static void open_inner(void (*end)(void))
{
    COUNT();
    printf("%lx\n", scramble_times(123457));
    print_calls();
    end();
    KEEP_FRAME();
}

COUNTED static void open_outer(void (*end)(void))
{
    COUNT();
    ready = mmap(NULL, sizeof *ready, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    sem_init(ready, true, 0);
    start_thread_on(work_then_sleep, NULL);
    sem_wait(ready);
    open_inner(end);
    KEEP_FRAME();
}

#define ENDING(name, statement)                                                                    \
    static void end_by_##name(void)                                                                \
    {                                                                                              \
        statement;                                                                                 \
    }                                                                                              \
    SCENARIO(name)                                                                                 \
    {                                                                                              \
        open_outer(end_by_##name);                                                                 \
    }

static void write_to_read_only_memory(void)
{
    *(volatile char *)mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
}

static void kill_group_with_child(void)
{
    /* Anywhere else, the group would include whoever started this program. */
    REQUIRE(getpgrp() == getpid());
    if (fork() == 0) {
        scramble_times(7777);
        print_calls();
        sem_post(ready);
        for (;;)
            pause();
    }
    sem_wait(ready);
    kill(0, SIGKILL);
}

ENDING(exit, exit(3))
ENDING(_exit, _exit(4))
ENDING(quick_exit, quick_exit(5))
ENDING(exit_group, syscall(SYS_exit_group, 6))
ENDING(abort, abort())
ENDING(sigsegv, write_to_read_only_memory())
ENDING(sigterm, raise(SIGTERM))
ENDING(sigkill, raise(SIGKILL))
ENDING(sigkill_group, kill_group_with_child())

COUNTED static void counted_in_file(volatile long *calls)
{
    ++*calls;
}

/* Keeps its count in the file `calls`, where it outlives a SIGKILL at any instruction. */
SCENARIO(until_killed)
{
    FILE *file = fopen("calls", "w+");
    REQUIRE(file && ftruncate(fileno(file), sizeof(long)) == 0);
    long *calls = mmap(NULL, sizeof(long), PROT_READ | PROT_WRITE, MAP_SHARED, fileno(file), 0);
    REQUIRE(calls != MAP_FAILED);
    for (;;) {
        counted_in_file(calls);
        if (*calls == 100000) {
            puts("running");
            fflush(stdout);
        }
    }
}

SCENARIO_MAIN()
