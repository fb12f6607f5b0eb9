/* Whether a process can take libprobe.so in, and what of its own is needed for that. */
#ifndef PRELOAD_STEERING_HOST_H
#define PRELOAD_STEERING_HOST_H

#include "preload/steering/borrowing.h"
#include "preload/steering/libc/libc.h"

struct host {
    const struct host_libc *libc;
    uintptr_t loader_state;     /* its struct r_debug */
    uintptr_t program_name;     /* as it was given to exec */
    struct borrowing_aids aids; /* in libc; only host_find_aids() sets them */
};

/* These return NULL, or a message to free. The first two wait for a program that has just started
 * to be loaded. */
char *host_wait_until_loaded(const struct remote *remote);
char *host_examine(struct host *host, struct remote *remote);
char *host_find_obstacle(const struct remote *remote);
char *host_find_aids(struct host *host, struct remote *remote);

#endif
