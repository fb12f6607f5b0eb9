#include "runtime/inside/system/system.h"

#include <errno.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

enum {
    ERRAND_STACK_BYTES = 64 * 1024
};

void *system_map(size_t size)
{
    const int64_t address =
        SYSTEM_CALL(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return address < 0 ? NULL : (void *)address;
}

void *system_map_unforked(size_t size)
{
    void *memory = system_map(size);
    if (memory && SYSTEM_CALL(SYS_madvise, memory, size, MADV_WIPEONFORK) < 0) {
        system_unmap(memory, size);
        return NULL;
    }
    return memory;
}

void system_unmap(const void *address, size_t size)
{
    SYSTEM_CALL(SYS_munmap, address, size);
}

uint64_t system_block_signals(void)
{
    const uint64_t blocked = system_outside_signals();
    uint64_t previous = 0;
    SYSTEM_CALL(SYS_rt_sigprocmask, SIG_BLOCK, &blocked, &previous, sizeof blocked);
    return previous;
}

void system_restore_signals(uint64_t mask)
{
    SYSTEM_CALL(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

bool system_word_equals(const volatile uint32_t *address, uint32_t value)
{
    /* A requeue of no waiters only compares, and every sandbox allows futex. */
    uint32_t unused = 0;
    return SYSTEM_CALL(SYS_futex, address, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, &unused, value) >= 0;
}

bool system_word_is_writable(void *address)
{
    uint32_t unused = 0;
    return SYSTEM_CALL(SYS_futex, &unused, FUTEX_WAKE_OP_PRIVATE, 0, 0, address,
                       FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) != -EFAULT;
}

void system_nap(uint32_t ns)
{
    uint32_t word = 0;
    SYSTEM_CALL(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &(struct timespec){.tv_nsec = ns});
}

int32_t system_process_id(void)
{
    return (int32_t)SYSTEM_CALL(SYS_getpid);
}

int32_t system_thread_id(void)
{
    return (int32_t)SYSTEM_CALL(SYS_gettid);
}

static void do_nothing(void *unused)
{
    (void)unused;
}

/* This needs no /proc. It asks for a thread that cannot be made, as its TLS is no user address. The
 * kernel finds that out late, and answers EINVAL before if the namespaces differ. */
bool system_may_start_tasks(void)
{
    static _Alignas(16) char stack[256]; /* an emulator may make the thread all the same */
    const uint64_t as_for_threads = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND |
                                    CLONE_THREAD | CLONE_SYSVSEM | CLONE_SETTLS |
                                    CLONE_PARENT_SETTID | CLONE_CHILD_CLEARTID;
    const uint64_t mask = system_block_signals();
    const int64_t result =
        arch_clone(as_for_threads, stack + sizeof stack, do_nothing, (void *)UINTPTR_MAX);
    system_restore_signals(mask);
    return result != -EINVAL;
}

struct errand {
    int64_t (*job)(void *);
    void *argument;
    int64_t result;
};

static void run_errand(void *argument)
{
    struct errand *errand = argument;
    const uint64_t everything = ~UINT64_C(0);
    system_restore_signals(everything); /* the program's handlers must not run in this task */
    errand->result = errand->job(errand->argument);
}

static int64_t start_errand(uint64_t shared, int64_t (*job)(void *), void *argument)
{
    if (!system_may_start_tasks())
        return -EXDEV;
    char *stack = system_map(ERRAND_STACK_BYTES);
    if (!stack)
        return -ENOMEM;
    struct errand errand = {.job = job, .argument = argument, .result = -EINTR};
    const uint64_t mask = system_block_signals();
    /* With no exit signal, the task raises no SIGCHLD and the program's wait() passes it over. */
    const int64_t task = arch_clone(shared | CLONE_VFORK | CLONE_UNTRACED,
                                    stack + ERRAND_STACK_BYTES, run_errand, &errand);
    if (task > 0)
        SYSTEM_CALL(SYS_wait4, task, NULL, __WCLONE, NULL);
    system_restore_signals(mask);
    system_unmap(stack, ERRAND_STACK_BYTES);
    return task < 0 ? task : errand.result;
}

int64_t system_errand(int64_t (*job)(void *), void *argument)
{
    return start_errand(CLONE_VM, job, argument);
}

int64_t system_errand_on_descriptors(int64_t (*job)(void *), void *argument)
{
    return start_errand(CLONE_VM | CLONE_FILES, job, argument);
}

void system_write_unsignalled(int descriptor, const struct iovec *parts, size_t count)
{
    const uint64_t mask = system_block_signals();
    const int64_t result = SYSTEM_CALL(SYS_writev, descriptor, parts, count);
    const uint64_t raised = system_signal_bit(result == -EPIPE ? SIGPIPE : SIGXFSZ);
    if (result == -EPIPE || result == -EFBIG)
        SYSTEM_CALL(SYS_rt_sigtimedwait, &raised, NULL, &(struct timespec){0}, sizeof raised);
    system_restore_signals(mask);
}

bool system_survives(void (*attempt)(void *), void *argument)
{
    const int64_t copy = SYSTEM_CALL(SYS_clone, 0, NULL, NULL, NULL, 0);
    if (copy == 0) {
        SYSTEM_CALL(SYS_prctl, PR_SET_DUMPABLE, 0);
        attempt(argument);
        SYSTEM_CALL(SYS_exit_group, 0);
        __builtin_trap();
    }
    int status = -1;
    if (copy > 0)
        SYSTEM_CALL(SYS_wait4, copy, &status, __WALL, NULL);
    return status == 0;
}

/* From the linker. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char __etext[] __attribute__((visibility("hidden")));

bool system_is_own_code(uintptr_t address)
{
    return address >= (uintptr_t)__ehdr_start && address < (uintptr_t)__etext;
}
