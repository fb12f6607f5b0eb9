/* Part of the file format: the machine that a profile was recorded on. */
#ifndef RUNTIME_INSIDE_JOURNAL_MACHINE_H
#define RUNTIME_INSIDE_JOURNAL_MACHINE_H

#include <stdint.h>

/* The scheduler's accounts of the processes that have ended, which each adds to. */
struct machine_load {
    uint64_t running_ns;
    uint64_t waiting_ns; /* for a CPU, of their main threads */
    uint64_t preemptions;
    uint32_t processes;
    uint32_t lone_processes; /* whose main thread's waits are known, and are all that matter */
};

struct machine {
    char host[72];
    char kernel[72];
    char cpu[56];
    uint32_t cpu_count;
    uint32_t origin;    /* machine_origin_of() the file when it was made, or 0 */
    int64_t started_at; /* seconds since 1970 */
    struct machine_load load;
};

static inline void machine_load_add(struct machine_load *sum, const struct machine_load *part)
{
    __atomic_fetch_add(&sum->running_ns, part->running_ns, __ATOMIC_RELAXED);
    __atomic_fetch_add(&sum->waiting_ns, part->waiting_ns, __ATOMIC_RELAXED);
    __atomic_fetch_add(&sum->preemptions, part->preemptions, __ATOMIC_RELAXED);
    __atomic_fetch_add(&sum->processes, part->processes, __ATOMIC_RELAXED);
    __atomic_fetch_add(&sum->lone_processes, part->lone_processes, __ATOMIC_RELAXED);
}

struct machine machine_describe(void);

/* A number that stands for this machine until it is started again. */
uint32_t machine_boot(void);

/* Differs for a copy of the file, on another machine, and after a restart. Never 0. */
uint32_t machine_origin_of(uint64_t inode);

/* Makes the strings of a stored one safe to print. */
void machine_make_printable(struct machine *machine);

#endif
