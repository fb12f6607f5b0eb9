/* Finds out whether a counter works here, for this user, by opening it. */
#ifndef RUNTIME_COUNTERS_TRIAL_H
#define RUNTIME_COUNTERS_TRIAL_H

#include "runtime/counters/reading.h"

/* Takes a name from known_events.h, and borrows it. The value means nothing. */
struct counter_reading counter_try(const char *name);

#endif
