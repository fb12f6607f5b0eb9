/* The slowest calls, for people to read. */
#ifndef RUNTIME_REPORTS_VIEWS_SLOWEST_TEXT_H
#define RUNTIME_REPORTS_VIEWS_SLOWEST_TEXT_H

#include "runtime/model/profile.h"
#include "runtime/reports/writing/units.h"

#include <stdio.h>

/* In hexadecimal if it looks like an address. */
struct short_text slowest_number(int64_t number);

/* A section with each call's values, stack and inner calls. Nothing if there are none. */
void slowest_write(FILE *out, const struct profile *profile,
                   const struct profile_function *function);

/* A line on the slowest call of all, if any was kept. */
void slowest_write_hint(FILE *out, const struct profile *profile);

#endif
