/* Changes the probes of a running process: plans, stops its threads where the change is safe, has
 * the library make it, and lets them go. Call it in the worker. */
#ifndef PRELOAD_STEERING_STEERING_H
#define PRELOAD_STEERING_STEERING_H

#include "preload/steering/replanning.h"

enum {
    STEERING_SECONDS = 20 /* for a process to come to where it can be changed */
};

/* Opens the process for `job`, and begins again if that fails because the process has replaced its
 * program meanwhile. Both return NULL, or a message to free. */
char *steering_follow_exec(struct resident *resident, int32_t pid, char *(*job)(void *),
                           void *argument);

/* Waits until no other command is steering the open process, and looks for the library in it.
 * Others then wait for LOCK_STEERING. Returns NULL, or a message to free. */
char *steering_take_turn(struct resident *resident);
/* Looks again, during the same turn. */
char *steering_find_library(struct resident *resident);

/* These return NULL, or a message to free, and raise `pause_ns` to the longest stop. */

/* Puts a plan of replanning_make() for `steered` in force, and makes another if the process has
 * loaded a library meanwhile. */
char *steering_apply(struct resident *resident, struct new_plan *plan, const char *steered,
                     int64_t *pause_ns);

/* Restores all code, hooks included, and ends the recording of an attach. */
char *steering_detach(struct resident *resident, int64_t *pause_ns);

uint32_t steering_count_probed(struct resident *resident);

#endif
