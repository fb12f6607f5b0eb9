/* Does what each line of its input says, and answers it. */
#include "../durations/spin.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROBED __attribute__((noinline, used))

PROBED void work_varied(long microseconds)
{
    spin_for(microseconds * 1000);
}

PROBED void work_brief(void)
{
    spin_for(20000);
}

PROBED void work_lengthy(void)
{
    spin_for(3000000);
}

PROBED void work_hot(void)
{
    __asm__ volatile("nop; nop; nop; nop; nop; nop; nop; nop; nop; nop; nop; nop");
}

PROBED void work_outer(void)
{
    for (int i = 0; i < 3; i++)
        work_hot();
    __asm__ volatile("");
}

static void *serve(void *unused)
{
    for (;;) {
        for (int i = 0; i < 10; i++)
            work_brief();
        work_lengthy();
        usleep(10000);
    }
    return unused;
}

static void *rush(void *unused)
{
    for (;;)
        work_outer();
    return unused;
}

static void work_in_child(const char *program, long microseconds)
{
    const pid_t child = fork();
    if (child == 0 && program)
        execl(program, program, "once", NULL);
    if (child == 0) {
        work_varied(microseconds);
        _exit(0);
    }
    waitpid(child, NULL, 0);
}

static void print_duration(long microseconds)
{
    const long start = now_ns();
    work_varied(microseconds);
    printf("%ld ", now_ns() - start);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        work_varied(1);
        return 0;
    }
    for (char line[64]; fgets(line, sizeof line, stdin); fflush(stdout)) {
        char *rest = line + strcspn(line, " ");
        const long count = strtol(rest, &rest, 10);
        const long microseconds = strtol(rest, NULL, 10);
        pthread_t thread;
        for (long i = 0; i < count; i++) {
            if (strstr(line, "call"))
                work_varied(microseconds);
            else if (strstr(line, "time"))
                print_duration(microseconds);
            else if (strstr(line, "fork") || strstr(line, "exec"))
                work_in_child(strstr(line, "exec") ? argv[0] : NULL, microseconds);
            else
                pthread_create(&thread, NULL, strstr(line, "rush") ? rush : serve, NULL);
        }
        printf("%d\n", getpid());
    }
    return 0;
}
