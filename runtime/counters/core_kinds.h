/* A hybrid processor has a PMU for each kind of core, and an event counts on one of them only.
 * Freestanding. */
#ifndef RUNTIME_COUNTERS_CORE_KINDS_H
#define RUNTIME_COUNTERS_CORE_KINDS_H

#include <stdint.h>

/* The kernel gives an event that names no PMU to the first. */
#define CORE_KIND_NAMES "cpu_core", "cpu_atom", "cpu_lowpower"

enum {
    CORE_KIND_LIMIT = 3
};

#endif
