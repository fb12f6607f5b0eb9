/* What code inside the program needs of the processor and of its kernel's interface.
 *
 * NAME/primitives.h defines what is declared here, and also:
 *   PAGE_BYTES          the size of a page, which need not be a constant
 *   LEAST_PAGE_BYTES    a constant that divides it
 *   RED_ZONE_BYTES      how much the program may keep below its stack pointer
 *   PERF_REGISTER_PC    perf's number for the program counter */
#ifndef RUNTIME_INSIDE_SYSTEM_ARCH_ARCH_H
#define RUNTIME_INSIDE_SYSTEM_ARCH_ARCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Names a header in the folder NAME beside the file that includes it. Meson sets ARCHITECTURE. */
/* clang-format off */
#define ARCH_HEADER(name) ARCH_PATH(ARCHITECTURE/name) /* NOLINT(bugprone-macro-parentheses) */
/* clang-format on */
#define ARCH_PATH(path) ARCH_QUOTE(path)
#define ARCH_QUOTE(path) #path

/* A failure is a negative errno value. */
static inline int64_t arch_system_call(int64_t number, int64_t a, int64_t b, int64_t c, int64_t d,
                                       int64_t e, int64_t f);

/* Newer architectures have only the *at forms and dup3. Where the older calls exist they are
 * used, because seccomp filters are written for the calls that libc makes. */
struct stat;
static inline int64_t arch_stat(const char *path, struct stat *status);
static inline int64_t arch_access(const char *path, int mode);
static inline int64_t arch_readlink(const char *path, char *target, size_t size);
static inline int64_t arch_dup2(int64_t from, int to);

/* The new task calls entry(argument) on `stack` and exits. With CLONE_SETTLS, `argument` is also
 * its thread pointer. */
int64_t arch_clone(uint64_t flags, void *stack, void (*entry)(void *), void *argument);

/* The clock that stubs read, and a hardware counter that perf has opened to the thread. */
static inline uint64_t arch_read_clock(void);
static inline uint64_t arch_read_counter(uint32_t counter);

/* Other processors see the stores before this no later than the stores after it. */
static inline void arch_order_stores(void);
/* The loads before this see memory no later than the loads after it do. */
static inline void arch_order_loads(void);
/* The clock is read after this only once the loads before it are done. */
static inline void arch_order_loads_then_clock(void);
/* The loads after this begin only once the clock has been read before it. */
static inline void arch_order_clock_then_loads(void);

/* Each of these is one step to the thread's own signal handlers. They order nothing for other
 * threads, which must not write the word. The first returns what it held. */
static inline uint64_t arch_local_add(uint64_t *word, uint64_t amount);
/* If the word is not as expected, this returns false and updates `expected`. */
static inline bool arch_local_compare_exchange(uint64_t *word, uint64_t *expected, uint64_t wanted);
/* It borrows nothing from the other 48. */
static inline void arch_local_decrement_low_16_bits(uint64_t *word);

#include ARCH_HEADER(primitives.h)

#endif
