/* A hybrid processor has a PMU for each kind of core, and an event counts on one of them only.
 * Freestanding. */
#ifndef RUNTIME_INSIDE_COUNTING_CORE_KINDS_H
#define RUNTIME_INSIDE_COUNTING_CORE_KINDS_H

#include "runtime/inside/journal/counter.h"

/* The kernel gives an event that names no PMU to the first. */
#define CORE_KIND_NAMES "cpu_core", "cpu_atom", "cpu_lowpower"

enum {
    CORE_KIND_LIMIT = 3,
    CORE_KIND_TYPE_SHIFT = 32, /* of the PMU's type in a generic event's config */
};

/* One counter's times on each kind when it was last read, and the time that it ran on none. */
struct core_turns {
    uint64_t enabled_ns[CORE_KIND_LIMIT];
    uint64_t running_ns[CORE_KIND_LIMIT];
    uint64_t missed_ns;
};

/* The PMU type of each kind. It is 0 for the first, and for those that this processor lacks. */
const uint32_t *core_kinds_types(void);

/* Makes a generic event count on that kind. False if the event is raw or there is no such kind. */
bool core_kinds_aim(uint32_t type, uint64_t *config, uint32_t kind);

/* Time on another kind of core is no reason to scale: only that in which no part ran is. */
struct counter_value core_kinds_sum(struct core_turns *turns,
                                    const struct counter_value parts[CORE_KIND_LIMIT]);

#endif
