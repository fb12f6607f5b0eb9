/* Begins a recording, with no probes yet, in a process that has none. Call it in the worker. */
#ifndef PRELOAD_STEERING_ATTACHING_H
#define PRELOAD_STEERING_ATTACHING_H

#include "preload/steering/host.h"
#include "preload/steering/injection.h"
#include "preload/steering/resident.h"

struct attaching {
    struct resident *resident;
    struct host host;
    const struct library_file *library;
    const struct session *session;
    const char *selectors;
    const char *command;
    bool has_tsc;
};

/* Returns NULL, or a message to free, and raises `pause_ns` to the longest stop. */
char *attaching_begin(struct attaching *attaching, int64_t *pause_ns);

#endif
