/* Every way to make a process. Each process prints the calls that it made itself. */
#include "../counted.h"

#include <fcntl.h>
#include <grp.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum {
    NOBODY = 65534,
    CHILDREN = 3
};

static char *child_command[] = {"/proc/self/exe", "child", NULL};

SCENARIO(child)
{
    printf("child %lx\n", scramble_times(3000));
}

static pid_t fork_by_system_call(void)
{
    long result = SYS_fork;
    __asm__ volatile("syscall" : "+a"(result) : : "rcx", "r11", "memory");
    return (pid_t)result;
}

static pid_t fork_by_libc_syscall(void)
{
    return (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
}

/* The child returns from this call, which only the parent made. */
COUNTED static pid_t split(pid_t (*make_process)(void))
{
    COUNT();
    fflush(stdout);
    pid_t child = make_process();
    if (child == 0)
        forget_calls();
    return child;
}

/* All of them run at once, so a ring that they shared by mistake would lose calls. */
static void work_in_children(pid_t (*make_process)(void))
{
    pid_t children[CHILDREN];
    scramble_times(111);
    for (int i = 0; i < CHILDREN; i++) {
        children[i] = split(make_process);
        if (children[i] == 0) {
            scramble_times(100000 + i);
            print_calls();
            (i % 2 ? _exit : exit)(0);
        }
    }
    printf("%lx\n", scramble_times(100000));
    for (int i = 0; i < CHILDREN; i++)
        wait_for_success(children[i]);
}

SCENARIO(fork)
{
    work_in_children(fork);
}

SCENARIO(fork_without_handlers)
{
#if __GLIBC_PREREQ(2, 34)
    work_in_children(_Fork);
#else
    unsupported("this C library has no _Fork");
#endif
}

SCENARIO(raw_fork)
{
    work_in_children(fork_by_system_call);
}

SCENARIO(raw_clone)
{
    work_in_children(fork_by_libc_syscall);
}

COUNTED static void *work_in_thread(void *calls)
{
    COUNT();
    return (void *)scramble_times((long)calls);
}

COUNTED static void *fork_here(void *unused)
{
    COUNT();
    work_in_children(fork);
    return unused;
}

SCENARIO(fork_among_threads)
{
    pthread_t busy = start_thread_on(work_in_thread, (void *)1000000);
    join_thread(start_thread_on(fork_here, NULL));
    join_thread(busy);
}

/* The child shares the parent's memory, so the parent's counters include its calls. */
COUNTED static void vfork_once(bool then_exec)
{
    COUNT();
    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork): shells do
    // it
    pid_t child = vfork();
    if (child == 0) {
        scramble_times(5000);
        if (then_exec)
            execv(child_command[0], child_command);
        _exit(then_exec);
    }
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    wait_for_success(child);
    scramble_times(100);
}

SCENARIO(vfork)
{
    for (int i = 0; i < CHILDREN; i++)
        vfork_once(i % 2);
}

SCENARIO(exec)
{
    scramble_times(777);
    print_calls();
    REQUIRE(execv(child_command[0], child_command) == 0);
}

SCENARIO(failed_exec)
{
    scramble_times(777);
    execv("/nonexistent", child_command);
    printf("%s\n", strerror(errno));
    scramble_times(5000);
}

SCENARIO(exec_elsewhere)
{
    REQUIRE(mkdir("elsewhere", 0700) == 0 || errno == EEXIST);
    REQUIRE(chdir("elsewhere") == 0);
    closefrom(3);
    scenario_exec();
}

SCENARIO(posix_spawn)
{
    for (int i = 0; i < CHILDREN; i++) {
        pid_t child;
        scramble_times(100);
        REQUIRE(posix_spawn(&child, child_command[0], NULL, NULL, child_command, environ) == 0);
        wait_for_success(child);
    }
    pid_t child;
    puts(strerror(posix_spawn(&child, "/nonexistent", NULL, NULL, child_command, environ)));
}

SCENARIO(system)
{
    REQUIRE(setenv("SELF", program_invocation_name, 1) == 0);
    REQUIRE(system("\"$SELF\" child && \"$SELF\" child | cat") == 0);
}

/* A process without descriptors cannot print, so its parent speaks for it. */
COUNTED static void silent_call(void)
{
    KEEP_FRAME();
}

enum {
    SILENT_CALLS = 20000
};

static void *call_silently(void *unused)
{
    for (int i = 0; i < SILENT_CALLS; i++)
        silent_call();
    return unused;
}

/* Files opened now get the closed numbers; nothing but the program may write to them. */
static void detach_and_work(void)
{
    int files[8];
    closefrom(0);
    REQUIRE(chdir("/") == 0);
    for (size_t i = 0; i < LENGTH(files); i++)
        REQUIRE((files[i] = (int)syscall(SYS_memfd_create, "bystander", 0)) == (int)i);
    call_silently(NULL);
    join_thread(start_thread_on(call_silently, NULL));
    for (size_t i = 0; i < LENGTH(files); i++)
        REQUIRE(lseek(files[i], 0, SEEK_END) == 0);
}

static void wait_for_descendants(void)
{
    int status;
    while (wait(&status) > 0)
        REQUIRE(status == 0);
}

SCENARIO(daemon)
{
    REQUIRE(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    if (fork() == 0) {
        REQUIRE(daemon(0, 0) == 0);
        detach_and_work();
        REQUIRE(fork() >= 0);
        call_silently(NULL);
        exit(0);
    }
    wait_for_descendants();
    claim_calls("silent_call", 4L * SILENT_CALLS);
}

SCENARIO(unprivileged_workers)
{
    if (geteuid() != 0)
        unsupported("only root can change its user");
    for (int i = 0; i < CHILDREN; i++) {
        if (fork() == 0) {
            REQUIRE(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
            detach_and_work();
            exit(0);
        }
    }
    wait_for_descendants();
    claim_calls("silent_call", 2L * CHILDREN * SILENT_CALLS);
}

SCENARIO(unprivileged_server)
{
    if (geteuid() != 0)
        unsupported("only root can change its user");
    REQUIRE(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    call_silently(NULL);
    claim_calls("silent_call", SILENT_CALLS);
}

SCENARIO_MAIN()
