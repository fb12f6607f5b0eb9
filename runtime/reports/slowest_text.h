/* The slowest calls, for people to read. */
#ifndef RUNTIME_REPORTS_SLOWEST_TEXT_H
#define RUNTIME_REPORTS_SLOWEST_TEXT_H

#include "runtime/profile/profile.h"

#include <stdio.h>

/* A section with each call's values, stack and inner calls. Nothing if there are none. */
void slowest_write(FILE *out, const char *name, const slow_call_array *slowest);

/* A line on the slowest call of all, if any was kept. */
void slowest_write_hint(FILE *out, const struct profile *profile);

#endif
