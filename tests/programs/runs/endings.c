/* Ways for a run to end. A process that waits says `ready PID`, and goes on at the end of stdin. */
#include "../counted.h"

#include <dirent.h>
#include <dlfcn.h>

enum {
    SECRET_LETTERS = 16,
    DEEP_BYTES = 20000,
    WORKERS = 8,
    LATE_CALLS = 100,
};

static void wait_for_test(void)
{
    char byte;
    dprintf(STDOUT_FILENO, "ready %d\n", getpid());
    while (read(STDIN_FILENO, &byte, 1) > 0)
        continue;
}

COUNTED static void handle(unsigned microseconds)
{
    usleep(microseconds);
    KEEP_FRAME();
}

/* The letters from `first` on are on the stack, and nowhere in the program's file. */
COUNTED static void hold_secret(char first, size_t depth, unsigned microseconds)
{
    volatile char secret[SECRET_LETTERS + depth];
    for (int i = 0; i < SECRET_LETTERS; i++)
        secret[i] = (char)(first + i);
    handle(microseconds);
    for (int i = 0; i < SECRET_LETTERS; i++)
        secret[i] = (char)(secret[i] & 0);
}

/* The second copy is larger, so it takes the first one's place without covering it. */
static void hold_secrets(char first)
{
    hold_secret(first, 0, 0);
    hold_secret(first, DEEP_BYTES, 2000);
}

SCENARIO(waiting)
{
    hold_secrets('A');
    wait_for_test();
}

SCENARIO(child_left_behind)
{
    hold_secrets('A');
    if (fork() == 0) {
        hold_secrets('a');
        wait_for_test();
        exit(0);
    }
}

SCENARIO(parent_and_child)
{
    if (fork() == 0) {
        hold_secrets('a');
        wait_for_test();
        exit(0);
    }
    wait(NULL);
    wait_for_test();
}

SCENARIO(workers)
{
    for (int i = 0; i < WORKERS; i++) {
        if (fork() == 0) {
            wait_for_test();
            REPEAT(LATE_CALLS, handle(0));
            _exit(0);
        }
    }
}

SCENARIO(later_steps)
{
    wait_for_test();
    REQUIRE(dlopen(getenv("PLUGIN"), RTLD_NOW));
    REQUIRE(system("true") == 0);
}

static int count_descriptors(void)
{
    int count = 0;
    DIR *listing = opendir("/proc/self/fd");
    while (readdir(listing))
        count++;
    closedir(listing);
    return count;
}

SCENARIO(closed_stream)
{
    handle(0);
    const int before = count_descriptors();
    fclose(stderr);
    REQUIRE(count_descriptors() == before - 1);
    wait_for_test();
    handle(0);
}

SCENARIO(closed_descriptor)
{
    handle(0);
    close(STDERR_FILENO);
    wait_for_test();
    handle(0);
}

SCENARIO_MAIN()
