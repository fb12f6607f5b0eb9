/* Prints what a program can see of its own process, at start and after some work. */
#include "../counted.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdint.h>

static void *work_in_thread(void *unused)
{
    scramble_times(50000);
    return unused;
}

static void look_around_work(void (*look)(void))
{
    look();
    join_thread(start_thread_on(work_in_thread, NULL));
    look();
    REQUIRE(dlopen(getenv("PLUGIN"), RTLD_NOW));
    look();
    print_calls();
    pid_t child = fork();
    if (child == 0) {
        scramble_times(50000);
        look();
        print_calls();
        _exit(0);
    }
    wait_for_success(child);
}

#if !__GLIBC_PREREQ(2, 33)
#define mallinfo2 mallinfo
#endif

SCENARIO(heap)
{
    struct mallinfo2 at_start = mallinfo2();
    scramble_times(50000);
    struct mallinfo2 later = mallinfo2();
    printf("%zu %zu %zu %zu\n", (size_t)at_start.arena, (size_t)at_start.hblkhd,
           (size_t)later.arena, (size_t)later.hblkhd);
}

SCENARIO(jemalloc)
{
    typedef int mallctl_function(const char *, void *, size_t *, void *, size_t);
    mallctl_function *mallctl = (mallctl_function *)dlsym(RTLD_DEFAULT, "mallctl");
    uint64_t allocated = 0;
    size_t size = sizeof allocated;
    scramble_times(50000);
    REQUIRE(mallctl && mallctl("thread.allocated", &allocated, &size, NULL, 0) == 0);
    printf("%lu bytes allocated\n", allocated);
    join_thread(start_thread_on(work_in_thread, NULL));
}

/* Stubs must lie near the executable, which is also where its break grows. */
SCENARIO(program_break)
{
    int grown = 0;
    while (grown < 48 && sbrk(64L << 20) != (void *)-1)
        grown++;
    printf("grew %d times\n", grown);
}

/* Shells and select() users take any number below 256 as theirs. */
static void print_descriptors(void)
{
    for (int descriptor = 0; descriptor < 256; descriptor++)
        if (fcntl(descriptor, F_GETFD) >= 0)
            printf("%d ", descriptor);
    putchar('\n');
}

SCENARIO(descriptors)
{
    look_around_work(print_descriptors);
}

static int count_threads(void)
{
    DIR *tasks = opendir("/proc/self/task");
    REQUIRE(tasks);
    int count = 0;
    for (struct dirent *entry; (entry = readdir(tasks));)
        count += entry->d_name[0] != '.';
    closedir(tasks);
    return count;
}

static void require_one_thread(void)
{
    /* A joined thread stays listed for a moment. */
    for (int tries = 0; tries < 5000 && count_threads() > 1; tries++)
        usleep(1000);
    REQUIRE(count_threads() == 1);
}

SCENARIO(threads)
{
    REQUIRE(count_threads() == 1);
    look_around_work(require_one_thread);
}

static volatile sig_atomic_t child_signals;

static void on_child(int number)
{
    (void)number;
    child_signals++;
}

static void require_no_child(void)
{
    REQUIRE(waitpid(-1, NULL, WNOHANG | __WALL) == -1 && errno == ECHILD);
    REQUIRE(child_signals == 0);
}

SCENARIO(children)
{
    handle_signal(SIGCHLD, on_child, SA_RESTART);
    look_around_work(require_no_child);
}

/* A wait for a helper behaves differently when children are reaped automatically. */
SCENARIO(children_ignored)
{
    handle_signal(SIGCHLD, SIG_IGN, 0);
    REQUIRE(dlopen(getenv("PLUGIN"), RTLD_NOW));
    require_no_child();
}

static void print_signal_state(void)
{
    sigset_t blocked, pending;
    stack_t stack;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    sigpending(&pending);
    sigaltstack(NULL, &stack);
    printf("alternate stack %d %zu\n", stack.ss_flags, stack.ss_size);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0)
            printf("%d: %p %d %d\n", number, (void *)action.sa_handler,
                   sigismember(&blocked, number), sigismember(&pending, number));
    }
}

SCENARIO(signals)
{
    look_around_work(print_signal_state);
}

SCENARIO(environment)
{
    for (char **entry = environ; *entry; entry++)
        puts(*entry);
}

SCENARIO(libc_calls)
{
    enum {
        CALLS = 5000
    };
    for (int i = 0; i < CALLS; i++)
        getppid();
    claim_calls("getppid", CALLS);
}

SCENARIO_MAIN()
