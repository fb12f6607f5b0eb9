/* A figure: a number with its mark, which says how far it can be trusted. */
#ifndef RUNTIME_MODEL_FIGURE_H
#define RUNTIME_MODEL_FIGURE_H

#include "runtime/model/distribution.h"

#include <stdbool.h>

/* A sum has the greatest mark of its terms: an estimate bounds nothing, as it may be too high. */
enum mark {
    MARK_MEASURED,
    MARK_LOWER_BOUND,
    MARK_ESTIMATE,
    MARK_NOT_MEASURED,
    MARKS,
};

struct figure {
    double value; /* NAN exactly when it was not measured */
    enum mark mark;
};

/* Durations or counts, one for each call or pass, and the mark of what is read from them. */
struct series {
    const struct distribution *distribution;
    enum mark mark;
};

enum statistic {
    STATISTIC_MEAN,
    STATISTIC_MIN,
    STATISTIC_P50,
    STATISTIC_P90,
    STATISTIC_P99,
    STATISTIC_P999,
    STATISTIC_MAX,
    STATISTICS,
};

/* Which marks occur among some figures, for a legend. */
struct mark_set {
    bool has[MARKS];
};

enum mark mark_of(bool is_estimate, bool is_lower_bound);
/* Of a sum, which leaves out a term that was not measured. */
enum mark mark_of_sum(enum mark left, enum mark right);

/* Both give one that was not measured for NAN. */
struct figure figure_of(double value, enum mark mark);
struct figure figure_measured(double value);

struct figure figure_add(struct figure left, struct figure right);
/* As a percentage, with the mark of the part. */
struct figure figure_share(struct figure part, double whole);

struct figure series_statistic(struct series series, enum statistic statistic);
struct figure series_percentile(struct series series, double percent);
struct figure series_deviation(struct series series);
/* How many of its members lie in some range, or what share of them. */
struct figure series_portion(struct series series, double amount);

#endif
