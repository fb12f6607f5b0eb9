/* Takes rights away from one thread, or from the programs that it starts. */
#include "../counted.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum {
    WORKERS = 3
};

static volatile bool is_done;
static pthread_barrier_t all_started;

static void *work(void *unused)
{
    scramble_times(10);
    pthread_barrier_wait(&all_started);
    while (!is_done)
        REQUIRE(scramble_times(1) == scramble(1));
    return unused;
}

/* The other threads are in the patched functions meanwhile. */
SCENARIO(forbid_rdtsc_beside_threads)
{
    pthread_t threads[WORKERS];
    pthread_barrier_init(&all_started, NULL, WORKERS + 1);
    for (int i = 0; i < WORKERS; i++)
        threads[i] = start_thread_on(work, NULL);
    pthread_barrier_wait(&all_started);
    if (prctl(PR_SET_TSC, PR_TSC_SIGSEGV) != 0)
        unsupported("this process cannot turn the TSC off");
    printf("%lx\n", scramble_times(200000));
    is_done = true;
    for (int i = 0; i < WORKERS; i++)
        join_thread(threads[i]);
}

static void filter(uint32_t number, uint32_t action)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    REQUIRE(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){LENGTH(steps), steps}) != 0)
        unsupported("this process cannot install a seccomp filter");
}

static void start_child_under(uint32_t number, uint32_t action)
{
    const pid_t child = fork();
    if (child == 0) {
        filter(number, action);
        REQUIRE(execl("/proc/self/exe", "confined", "scramble", NULL) == 0);
    }
    wait_for_success(child);
}

SCENARIO(scramble)
{
    printf("%lx\n", scramble_times(10));
}

SCENARIO(child_is_killed_for_clone)
{
    start_child_under(SYS_clone, SECCOMP_RET_KILL);
}

SCENARIO(child_is_killed_for_getcwd)
{
    start_child_under(SYS_getcwd, SECCOMP_RET_KILL);
}

SCENARIO(child_is_refused_pipes)
{
    start_child_under(SYS_pipe2, SECCOMP_RET_ERRNO | EPERM);
}

SCENARIO_MAIN()
