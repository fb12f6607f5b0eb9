/* Single-steps some functions, and counts the steps that a handler finds between their labels. */
#include "../counted.h"

#include <stdint.h>
#include <ucontext.h>

#define DECLARE(name)                                                                              \
    long name(long);                                                                               \
    extern const char name##_start[] __attribute__((visibility("hidden")));                        \
    extern const char name##_end[] __attribute__((visibility("hidden")))

#define RANGE(name)                                                                                \
    DECLARE(name);                                                                                 \
    COUNTED static bool is_in_##name(uintptr_t pc)                                                 \
    {                                                                                              \
        return pc >= (uintptr_t)name##_start && pc < (uintptr_t)name##_end;                        \
    }

RANGE(until_syscall)
RANGE(after_endbr)
RANGE(whole)
RANGE(two_functions)
DECLARE(in_table);
long bystander(long);

static const char *volatile table[] = {in_table_start, in_table_end};
static volatile int steps[5];
static volatile bool is_stepping;

enum {
    TRAP_FLAG = 0x100
};

static void on_step(int number, siginfo_t *info, void *context)
{
    (void)number;
    (void)info;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const uintptr_t pc = (uintptr_t)registers[REG_RIP];
    steps[0] += is_in_until_syscall(pc);
    steps[1] += is_in_after_endbr(pc);
    steps[2] += is_in_whole(pc);
    steps[3] += is_in_two_functions(pc);
    steps[4] += pc >= (uintptr_t)table[0] && pc < (uintptr_t)table[1];
    registers[REG_EFL] =
        is_stepping ? registers[REG_EFL] | TRAP_FLAG : registers[REG_EFL] & ~TRAP_FLAG;
}

int main(void)
{
    const struct sigaction action = {.sa_sigaction = on_step, .sa_flags = SA_SIGINFO};
    REQUIRE(sigaction(SIGTRAP, &action, NULL) == 0);
    bystander(0);
    is_stepping = true;
    __asm__ volatile("int3" ::: "memory");
    until_syscall(1);
    after_endbr(2);
    whole(3);
    two_functions(4);
    in_table(5);
    is_stepping = false;
    for (size_t i = 0; i < LENGTH(steps); i++) {
        REQUIRE(steps[i] > 0);
        printf("%d\n", steps[i]);
    }
    claim_calls("bystander", 1);
    return 0;
}
