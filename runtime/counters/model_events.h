/* The events of this processor model, from libpfm4, which the first call initialises. */
#ifndef RUNTIME_COUNTERS_MODEL_EVENTS_H
#define RUNTIME_COUNTERS_MODEL_EVENTS_H

#include <stdbool.h>
#include <stdint.h>

/* libpfm4's header cannot be included beside the kernel's, so this is not a counter_spec. */
struct model_event {
    uint32_t type;
    uint64_t config;
    uint64_t config1;
    bool excludes_user;
    bool excludes_kernel;
};

/* Returns NULL, or what libpfm4 objects to; that is "" if it has no event of this name. */
const char *model_events_find(const char *name, struct model_event *event);

/* Visits each event, and each EVENT:MASK, of the cores. Returns how many there were. */
uint32_t model_events_each(void (*visit)(void *context, const char *name, const char *description),
                           void *context);

#endif
