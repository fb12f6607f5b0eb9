/* Causes a known number of events. */
#ifndef TESTS_PROGRAMS_COUNTERS_CAUSES_H
#define TESTS_PROGRAMS_COUNTERS_CAUSES_H

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

static inline void cause_faults(size_t count)
{
    const size_t page = 4096;
    char *memory =
        mmap(NULL, (count + 1) * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        abort();
    madvise(memory, (count + 1) * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < count; i++)
        ((volatile char *)memory)[i * page] = 1;
    munmap(memory, (count + 1) * page);
}

/* At least that many. */
static inline void cause_switches(size_t count)
{
    struct rusage used;
    getrusage(RUSAGE_THREAD, &used);
    for (const long end = used.ru_nvcsw + (long)count; used.ru_nvcsw < end;
         getrusage(RUSAGE_THREAD, &used))
        nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
}

/* Preemptions included. `who` is as for getrusage. */
static inline long switches_of(int who)
{
    struct rusage used;
    getrusage(who, &used);
    return used.ru_nvcsw + used.ru_nivcsw;
}

static inline uint64_t thread_cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)(now.tv_sec * 1000000000 + now.tv_nsec);
}

/* Two instructions a round. */
static inline void cause_rounds(uint64_t rounds)
{
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds));
}

static inline void cause_user_time(uint64_t ns)
{
    for (const uint64_t end = thread_cpu_ns() + ns; thread_cpu_ns() < end;)
        cause_rounds(4000000);
}

#endif
