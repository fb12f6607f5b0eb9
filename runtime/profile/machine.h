/* Part of the file format: the machine that a profile was recorded on. */
#ifndef RUNTIME_PROFILE_MACHINE_H
#define RUNTIME_PROFILE_MACHINE_H

#include <stdint.h>

struct machine {
    char host[72];
    char kernel[72];
    char cpu[56];
    uint32_t cpu_count;
    uint32_t reserved;
    int64_t started_at; /* seconds since 1970 */
};

struct machine machine_describe(void);

/* Makes the strings of a stored one safe to print. */
void machine_make_printable(struct machine *machine);

#endif
