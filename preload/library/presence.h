/* Tells the last process of a run that it is the last, in four system calls.
 *
 * Each holds a read lock on the run's PRESENCE_FILE. The lock belongs to a mapping, so it needs no
 * descriptor, passes to forked children, and goes however the process ends. */
#ifndef PRELOAD_LIBRARY_PRESENCE_H
#define PRELOAD_LIBRARY_PRESENCE_H

#include <stdbool.h>

void presence_begin(const char *profile_path);

bool presence_has_begun(void);

/* Returns whether nobody is left. Of those that leave together, at least one is told so. */
bool presence_end(void);

#endif
