/* Cancels a thread at each instruction on its way into a read() that never ends. */
#include "../counted.h"

#include <stdatomic.h>
#include <sys/syscall.h>
#include <ucontext.h>

enum {
    TRAP_FLAG = 0x100,
    SIGNAL_OF_CANCELLATION = 32,
};

static int ends[2];
static volatile int steps_left;
static atomic_bool is_held, is_cancelled, is_at_system_call;

/* Holds the thread until it is cancelled. The signal then arrives where the thread was stopped. */
static void on_step(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const unsigned char *code = (const unsigned char *)registers[REG_RIP];
    registers[REG_EFL] |= TRAP_FLAG;
    is_at_system_call = code[0] == 0x0f && code[1] == 0x05;
    if (steps_left-- > 0 && !is_at_system_call)
        return;
    registers[REG_EFL] &= ~TRAP_FLAG;
    const unsigned long blocked = 1UL << (SIGNAL_OF_CANCELLATION - 1);
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &blocked, NULL, sizeof blocked);
    is_held = true;
    while (!is_cancelled) /* usleep() would be a point of cancellation */
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 100000}, NULL);
}

static void *read_twice(void *unused)
{
    char byte;
    REQUIRE(read(ends[0], &byte, 1) == 1);
    __asm__ volatile("int3" ::: "memory");
    REQUIRE(read(ends[0], &byte, 1) == 1);
    return unused;
}

int main(void)
{
    const struct sigaction action = {.sa_sigaction = on_step, .sa_flags = SA_SIGINFO};
    REQUIRE(sigaction(SIGTRAP, &action, NULL) == 0 && pipe(ends) == 0);
    for (int steps = 0; !is_at_system_call; steps++) {
        steps_left = steps;
        is_held = is_cancelled = false;
        REQUIRE(write(ends[1], "x", 1) == 1);
        const pthread_t thread = start_thread_on(read_twice, NULL);
        while (!is_held)
            usleep(100);
        REQUIRE(pthread_cancel(thread) == 0);
        is_cancelled = true;
        REQUIRE(join_thread(thread) == PTHREAD_CANCELED);
    }
    puts("every thread was cancelled");
    return 0;
}
