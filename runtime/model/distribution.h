/* Durations from any number of threads and clocks, in nanoseconds. */
#ifndef RUNTIME_MODEL_DISTRIBUTION_H
#define RUNTIME_MODEL_DISTRIBUTION_H

#include "runtime/support/array.h"

struct bin {
    double ns; /* its middle */
    uint64_t count;
    double width;
};

struct distribution {
    ARRAY_OF(struct bin) bins; /* ascending, once it is settled */
    uint64_t count;
    long double sum;
    long double sum_of_squares;
    double min;
    double max;
};

void distribution_add_bin(struct distribution *distribution, struct bin bin);
void distribution_settle(struct distribution *distribution);
/* Leaves `into` settled. */
void distribution_merge(struct distribution *into, const struct distribution *from);
void distribution_scale(struct distribution *distribution, double factor);

/* These need it settled, and give NAN if it is empty. */
double distribution_mean(const struct distribution *distribution);
double distribution_deviation(const struct distribution *distribution);
/* By nearest rank. */
double distribution_percentile(const struct distribution *distribution, double percent);

#endif
