/* Works under limits that leave the program enough, but perhaps not a profiler. */
#include "../counted.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

enum {
    THREADS = 24,
    STACK = 64 * 1024
};

/* From Linux 6.3, and missing from older headers. */
enum {
    SET_MDWE = 65,
    MDWE_REFUSE_EXEC_GAIN = 1
};

static pthread_barrier_t all_started;

COUNTED static void *work_and_meet(void *unused)
{
    COUNT();
    scramble_times(5000);
    pthread_barrier_wait(&all_started);
    return unused;
}

/* Live threads and a child each need more room for recording. The stacks need no new memory. */
SCENARIO(work)
{
    static _Alignas(4096) char stacks[THREADS][STACK];
    pthread_t threads[THREADS];
    pthread_barrier_init(&all_started, NULL, THREADS);
    for (int i = 0; i < THREADS; i++) {
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        pthread_attr_setstack(&attributes, stacks[i], STACK);
        REQUIRE(pthread_create(&threads[i], &attributes, work_and_meet, NULL) == 0);
    }
    for (int i = 0; i < THREADS; i++)
        join_thread(threads[i]);
    print_calls();
    pid_t child = fork();
    if (child != 0)
        wait_for_success(child);
    printf("%lx\n", scramble_times(50000));
}

static void work_with_none_of(int resource)
{
    struct rlimit none = {0, 0};
    /* stdio and malloc take their memory while they can. */
    puts("limiting");
    void *volatile block = malloc(1);
    free(block);
    REQUIRE(setrlimit(resource, &none) == 0);
    scenario_work();
}

SCENARIO(forbid_file_growth)
{
    work_with_none_of(RLIMIT_FSIZE);
}

SCENARIO(forbid_new_mappings)
{
    work_with_none_of(RLIMIT_AS);
}

SCENARIO(forbid_new_descriptors)
{
    work_with_none_of(RLIMIT_NOFILE);
}

SCENARIO(fill_disk)
{
    static const char block[4096];
    const char *path = getenv("FILLER");
    REQUIRE(path);
    int filler = open(path, O_WRONLY | O_CREAT, 0600);
    while (write(filler, block, sizeof block) > 0)
        ;
    REQUIRE(errno == ENOSPC && close(filler) == 0);
    scenario_work();
    unlink(path);
}

static void forbid_code_writes(void)
{
    if (prctl(SET_MDWE, MDWE_REFUSE_EXEC_GAIN, 0, 0, 0) != 0)
        unsupported("this kernel has no PR_SET_MDWE");
}

SCENARIO(forbid_code_writes_then_exec)
{
    forbid_code_writes();
    print_calls();
    REQUIRE(execl("/proc/self/exe", "limits", "work", NULL) == 0);
}

SCENARIO(forbid_code_writes_then_dlopen)
{
    forbid_code_writes();
    void *plugin = dlopen(getenv("PLUGIN"), RTLD_NOW);
    REQUIRE(plugin && dlclose(plugin) == 0);
    scenario_work();
}

COUNTED static void late_call(void)
{
    KEEP_FRAME();
}

static void work_without_clock(int option, int mode)
{
    scenario_work();
    print_calls();
    fflush(NULL);
    if (prctl(option, mode) != 0)
        unsupported("this process cannot turn the TSC off");
    REPEAT(1000, late_call());
    syscall(SYS_exit, write(STDOUT_FILENO, "alive\n", 6) < 0);
}

SCENARIO(strict_seccomp)
{
    work_without_clock(PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
}

SCENARIO(forbid_rdtsc)
{
    work_without_clock(PR_SET_TSC, PR_TSC_SIGSEGV);
}

SCENARIO_MAIN()
