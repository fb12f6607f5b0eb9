/* Raw system calls for code that runs inside the profiled program.
 *
 * That code never calls libc: libc may itself be probed, not yet initialised, or in the middle of
 * the interrupted call, and errno belongs to the program. Failures are negative errno values. */
#ifndef RUNTIME_INSIDE_SYSTEM_SYSCALL_H
#define RUNTIME_INSIDE_SYSTEM_SYSCALL_H

#include "runtime/inside/system/arch/arch.h"
#include "runtime/inside/system/kernel.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SYSTEM_CALL_PADDED(number, a, b, c, d, e, f, ...)                                          \
    arch_system_call(number, (int64_t)(a), (int64_t)(b), (int64_t)(c), (int64_t)(d), (int64_t)(e), \
                     (int64_t)(f))
#define SYSTEM_CALL(...) SYSTEM_CALL_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

static inline uint64_t round_up(uint64_t value, uint64_t power_of_two)
{
    return (value + power_of_two - 1) & ~(power_of_two - 1);
}

/* Orders this thread's memory accesses as its own signal handlers see them. */
static inline void signal_fence(void)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

#endif
