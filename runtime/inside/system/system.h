/* Memory, signals and files for code inside the profiled program, on raw system calls. */
#ifndef RUNTIME_INSIDE_SYSTEM_SYSTEM_H
#define RUNTIME_INSIDE_SYSTEM_SYSTEM_H

#include "runtime/inside/system/syscall.h"

#include <errno.h>
#include <signal.h>
#include <sys/uio.h>

/* Why nothing can be recorded on this kernel, or NULL. Asked by feature, as some are backported. */
static inline const char *system_kernel_problem(void)
{
    return SYSTEM_CALL(SYS_madvise, 0, 0, MADV_WIPEONFORK) == -EINVAL
               ? "Linux 4.14 or later is needed, for MADV_WIPEONFORK"
               : NULL;
}

/* Zeroed private memory, or NULL. */
void *system_map(size_t size);
/* The same, but a forked child finds it zeroed again, however it was forked. */
void *system_map_unforked(size_t size);
void system_unmap(const void *address, size_t size);

static inline uint64_t system_signal_bit(int signal)
{
    return UINT64_C(1) << (signal - 1);
}

/* All but the faults: the kernel kills a thread that raises one of those while it is blocked. */
static inline uint64_t system_outside_signals(void)
{
    return ~(system_signal_bit(SIGSEGV) | system_signal_bit(SIGBUS) | system_signal_bit(SIGILL) |
             system_signal_bit(SIGFPE) | system_signal_bit(SIGTRAP) | system_signal_bit(SIGSYS));
}

/* Blocks the signals that can arrive from outside, and returns the mask to restore. */
uint64_t system_block_signals(void);
void system_restore_signals(uint64_t mask);

/* Whether *address is readable and holds `value`. Never faults. */
bool system_word_equals(const volatile uint32_t *address, uint32_t value);

bool system_word_is_writable(void *address);

void system_nap(uint32_t ns);

int32_t system_process_id(void);
int32_t system_thread_id(void);

/* False after unshare() or setns() of a PID namespace. A task of ours would take a pid there, and
 * as the first it would end the namespace with itself. */
bool system_may_start_tasks(void);

/* Runs `job` to its end in a task that shares this memory and nothing else. The descriptors that
 * it opens, the signals that it provokes and the children that it starts are invisible to the
 * program. Returns the job's result, or a negative errno value if no task could be started. */
int64_t system_errand(int64_t (*job)(void *), void *argument);
/* The same in a task that shares the program's descriptors too, but has limits of its own. */
int64_t system_errand_on_descriptors(int64_t (*job)(void *), void *argument);

/* If it fails, the program gets no SIGPIPE or SIGXFSZ. */
void system_write_unsignalled(int descriptor, const struct iovec *parts, size_t count);

/* Whether a forked copy of the process lives through `attempt`. Call it in an errand. */
bool system_survives(void (*attempt)(void *), void *argument);

/* Whether the address is in this library's code. */
bool system_is_own_code(uintptr_t address);

#endif
