/* Numbers for people to read, the same in every locale. */
#ifndef RUNTIME_REPORTS_WRITING_UNITS_H
#define RUNTIME_REPORTS_WRITING_UNITS_H

#include "runtime/model/figure.h"

struct short_text {
    char text[32];
};

/* How the values in one range are written. The HTML page is given these rules too. */
struct unit_rule {
    double below;
    double tenths; /* what its last digit is worth, in tenths; 0 if `unit` is the whole text */
    int decimals;
    bool is_grouped; /* with a comma between thousands */
    const char *unit;
};

/* Ascending. Each ends with a rule that has no `unit`; what is above the others is a dash. */
extern const struct unit_rule units_of_times[], units_of_shares[], units_of_counts[];

/* What goes before a number, or stands in its place. */
const char *units_sign(enum mark mark);
const char *units_rule_sign(const struct unit_rule *rule, enum mark mark);

/* Three significant digits and a unit. A dash for NAN. */
struct short_text units_time(double ns);
struct short_text units_marked_time(struct figure ns);
/* With a plus or a minus. */
struct short_text units_time_change(double ns);
/* The duration that its text names. */
double units_round_time(double ns);

struct short_text units_count(uint64_t count);
struct short_text units_marked_count(struct figure count);
/* A count that may have a fraction, such as a mean. */
struct short_text units_marked_amount(struct figure amount);

/* A percentage without its sign, or a dash. A share needs no mark beside its marked figure. */
struct short_text units_share(double part, double whole);
struct short_text units_percent(double percent);
struct short_text units_marked_percent(struct figure percent);

/* With one decimal. It must be within 1e17 of 0. */
struct short_text units_tenths(double value);

#endif
