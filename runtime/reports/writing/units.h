/* Numbers for people to read, the same in every locale. */
#ifndef RUNTIME_REPORTS_WRITING_UNITS_H
#define RUNTIME_REPORTS_WRITING_UNITS_H

#include <stdint.h>

struct short_text {
    char text[32];
};

/* Three significant digits and a unit, after `mark`. A dash for NAN. */
struct short_text units_duration(const char *mark, double ns);
/* With a comma between thousands. */
struct short_text units_count(uint64_t count);
struct short_text units_marked_count(const char *mark, uint64_t count);
/* A percentage without its sign, or a dash. */
struct short_text units_share(double part, double whole);
/* With one decimal. It must be within 1e17 of 0. */
struct short_text units_tenths(double value);

#endif
