/* runtime/inside/system/arch/arch.h for x86-64. Include that. */
#ifndef RUNTIME_INSIDE_SYSTEM_ARCH_X86_64_PRIMITIVES_H
#define RUNTIME_INSIDE_SYSTEM_ARCH_X86_64_PRIMITIVES_H

#include <asm/perf_regs.h>
#include <sys/syscall.h>

enum {
    PAGE_BYTES = 4096,
    LEAST_PAGE_BYTES = PAGE_BYTES,
    RED_ZONE_BYTES = 128,
    PERF_REGISTER_PC = PERF_REG_X86_IP,
};

static inline int64_t arch_system_call(int64_t number, int64_t a, int64_t b, int64_t c, int64_t d,
                                       int64_t e, int64_t f)
{
    register int64_t r10 __asm__("r10") = d;
    register int64_t r8 __asm__("r8") = e;
    register int64_t r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

static inline int64_t arch_stat(const char *path, struct stat *status)
{
    return arch_system_call(SYS_stat, (int64_t)path, (int64_t)status, 0, 0, 0, 0);
}

static inline int64_t arch_access(const char *path, int mode)
{
    return arch_system_call(SYS_access, (int64_t)path, mode, 0, 0, 0, 0);
}

static inline int64_t arch_readlink(const char *path, char *target, size_t size)
{
    return arch_system_call(SYS_readlink, (int64_t)path, (int64_t)target, (int64_t)size, 0, 0, 0);
}

static inline int64_t arch_dup2(int64_t from, int to)
{
    return arch_system_call(SYS_dup2, from, to, 0, 0, 0, 0);
}

static inline uint64_t arch_read_clock(void)
{
    return __builtin_ia32_rdtsc();
}

static inline uint64_t arch_read_counter(uint32_t counter)
{
    return __builtin_ia32_rdpmc((int)counter);
}

/* The processor keeps stores in order, and loads too, so only the compiler is held back. */
static inline void arch_order_stores(void)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static inline void arch_order_loads(void)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

static inline void arch_order_loads_then_clock(void)
{
    __asm__ volatile("lfence" : : : "memory");
}

static inline void arch_order_clock_then_loads(void)
{
    __asm__ volatile("lfence" : : : "memory");
}

/* A signal comes only between instructions, so these need no lock prefix. */
/* NOLINTBEGIN(readability-non-const-parameter): the assembly writes the word */
static inline uint64_t arch_local_add(uint64_t *word, uint64_t amount)
{
    __asm__ volatile("xadd %0, %1" : "+r"(amount), "+m"(*word) : : "memory", "cc");
    return amount;
}

static inline bool arch_local_compare_exchange(uint64_t *word, uint64_t *expected, uint64_t wanted)
{
    bool is_exchanged = false;
    __asm__ volatile("cmpxchg %3, %1"
                     : "+a"(*expected), "+m"(*word), "=@ccz"(is_exchanged)
                     : "r"(wanted));
    return is_exchanged;
}

static inline void arch_local_decrement_low_16_bits(uint64_t *word)
{
    __asm__ volatile("decw %0" : "+m"(*word) : : "cc");
}
/* NOLINTEND(readability-non-const-parameter) */

#endif
