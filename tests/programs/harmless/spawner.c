/* A new thread, or a forked child, starts a program before it calls anything that is probed. */
#include "../counted.h"

#include <spawn.h>
#include <sys/syscall.h>

static char *const command[] = {"true", NULL};
static char *const no_settings[] = {NULL};

COUNTED static int named(const char *text)
{
    return text[0];
}

static void *by_spawn(void *unused)
{
    pid_t child = 0;
    REQUIRE(posix_spawn(&child, "/bin/true", NULL, NULL, command, no_settings) == 0);
    wait_for_success(child);
    named("hello");
    printf("%d %ld\n", getpid(), syscall(SYS_gettid));
    return unused;
}

static void *by_vfork(void *unused)
{
    const pid_t child = vfork(); /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
    if (child == 0) {
        execve("/bin/true", command, no_settings);
        _exit(1);
    }
    wait_for_success(child);
    named("hello");
    printf("%d %ld\n", getpid(), syscall(SYS_gettid));
    return unused;
}

SCENARIO(thread_spawns)
{
    join_thread(start_thread_on(by_spawn, NULL));
}

SCENARIO(thread_vforks)
{
    join_thread(start_thread_on(by_vfork, NULL));
}

SCENARIO(child_spawns)
{
    const pid_t child = fork();
    if (child == 0)
        by_spawn(NULL);
    else
        wait_for_success(child);
}

SCENARIO_MAIN()
