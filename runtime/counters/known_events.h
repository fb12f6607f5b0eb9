/* The event names that need no library: perf's generic ones, raw codes, PAPI's presets, and the
 * inputs of the top-down metrics. Letter case does not matter. */
#ifndef RUNTIME_COUNTERS_KNOWN_EVENTS_H
#define RUNTIME_COUNTERS_KNOWN_EVENTS_H

#include "runtime/counters/processor.h"
#include "runtime/inside/journal/counter.h"
#include "runtime/support/names.h"

#include <stddef.h>

struct known_event {
    const char *name;
    const char *alias;
    uint32_t processors; /* enum processor_kind bits */
    uint32_t type;
    uint64_t config;
};

struct known_preset {
    const char *name;
    const char *event;
    uint32_t processors; /* where the row applies */
    uint32_t exact_on;
};

/* Each ends with a row that has no name. */
extern const struct known_event known_events[];
extern const struct known_preset known_presets[];

/* Returns the length of the name without a final :u, :k or :uk, and sets `modes` if it has one. */
size_t known_events_split_modes(const char *name, uint8_t *modes);

/* Sets all of `spec` but its name. A name that is known only for other processors is found too,
 * with a refusal. */
bool known_events_find(const char *name, enum processor_kind kind, struct counter_spec *spec);

void known_events_offer(struct nearest *nearest);

#endif
