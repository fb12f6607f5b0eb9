/* Tells whether a program that is about to be executed may be unable to record. One that is started
 * as this one was will record as this one does, unless it is killed before it begins. */
#ifndef PRELOAD_LIBRARY_SUCCESSOR_H
#define PRELOAD_LIBRARY_SUCCESSOR_H

#include <stdbool.h>

void successor_begin(void);

/* `path` is NULL for a program that is given by a descriptor. */
bool successor_is_at_risk(const char *path);

#endif
