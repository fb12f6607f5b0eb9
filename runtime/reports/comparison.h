/* Two sets of measurements side by side, and which changes are more than noise. */
#ifndef RUNTIME_REPORTS_COMPARISON_H
#define RUNTIME_REPORTS_COMPARISON_H

#include "runtime/profile/profile.h"

#include <stdio.h>

struct measurement {
    bool is_present;
    bool is_estimated;
    uint64_t count;
    uint64_t timed;
    double total;
    double self;
    struct distribution durations; /* owned; may be empty */
};

enum side {
    SIDE_BASE,
    SIDE_NEW,
    SIDES,
};

/* In the order in which rows are listed. */
enum verdict {
    VERDICT_REGRESSED, /* slower, and by more than the threshold */
    VERDICT_SLOWER,
    VERDICT_FASTER,
    VERDICT_NOISE,
    VERDICT_ADDED,
    VERDICT_REMOVED,
    VERDICT_UNTIMED,
    VERDICTS,
};

struct comparison_row {
    const char *kind;
    const char *name;
    const char *module; /* or NULL */
    struct measurement sides[SIDES];
    enum verdict verdict;
    double percentile; /* that the verdict rests on */
    double values[SIDES];
    double change_percent;
    double noise_percent; /* the change that it would take to be more than noise */
};

struct comparison {
    const char *names[SIDES];
    double threshold_percent; /* or NAN */
    double drift;             /* the ratio of the median function, or NAN if there are too few */
    ARRAY_OF(struct comparison_row) rows;
    uint32_t verdicts[VERDICTS]; /* how many rows have each */
    string_array warnings;
};

/* The profiles must outlive it. */
void comparison_add_functions(struct comparison *comparison, const struct profile profiles[SIDES]);
/* Gives the verdicts, and sorts. */
void comparison_judge(struct comparison *comparison);
void comparison_free(struct comparison *comparison);

void comparison_write_text(FILE *out, const struct comparison *comparison, uint32_t top);
void comparison_write_json(FILE *out, const struct comparison *comparison, uint32_t top);
void comparison_write_html(FILE *out, const struct comparison *comparison, uint32_t top);

#endif
