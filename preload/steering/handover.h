/* Gives a stopped process a descriptor of its profile. */
#ifndef PRELOAD_STEERING_HANDOVER_H
#define PRELOAD_STEERING_HANDOVER_H

#include "preload/steering/borrowing.h"

/* `path` is in the process too, at `path_address`. Another user's process, or one with other files,
 * cannot open it. It is then sent the open file, made long enough for good, and gets no right to
 * the folder. Returns the descriptor's number there, or a negative errno value. */
int64_t handover_profile(struct borrowed *borrowed, const char *path, uintptr_t path_address);

#endif
