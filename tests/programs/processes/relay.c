/* Waits, calls step() and execs itself, as many times as it has arguments. Each prints its pid and
 * CLOCK_MONOTONIC_RAW just before and after the call. */
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC_RAW, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

__attribute__((noinline)) void step(void)
{
    usleep(1000);
}

int main(int argc, char **argv)
{
    usleep(30000);
    const long long before = now();
    step();
    printf("%d %lld %lld\n", getpid(), before, now());
    fflush(stdout);
    if (argc > 1 && fork() == 0) {
        argv[1] = argv[0];
        execv(argv[0], argv + 1);
    }
    wait(NULL);
    return 0;
}
