/* What the processor says of itself. */
#ifndef RUNTIME_COUNTERS_ARCH_ARCH_H
#define RUNTIME_COUNTERS_ARCH_ARCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct processor_signature {
    char vendor[16];
    uint32_t family;
    uint32_t model;
    uint32_t stepping;
};

struct processor_signature arch_processor_signature(void);
void arch_processor_name(char *name, size_t size);

/* The kernel's name for the clock that stubs read. */
const char *arch_clock_name(void);
/* Whether the processor promises that its rate never changes. */
bool arch_clock_is_invariant(void);

#endif
