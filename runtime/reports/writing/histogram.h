/* A histogram of durations, with the rows and the layout of `perf ftrace latency`. */
#ifndef RUNTIME_REPORTS_WRITING_HISTOGRAM_H
#define RUNTIME_REPORTS_WRITING_HISTOGRAM_H

#include "runtime/model/distribution.h"

#include <stdbool.h>
#include <stdio.h>

/* In microseconds, or nanoseconds. 0 is not set, and without a range each row is twice the last. */
struct histogram_scale {
    bool is_in_ns;
    uint64_t range;
    uint64_t min;
    uint64_t max;
};

struct histogram {
    struct histogram_scale scale;
    uint32_t row_count;
    uint64_t *counts;
    double *starts_ns; /* of each row but the first */
    uint64_t total;
    double too_wide_ns;      /* the widest recorded bin that is wider than its row, or 0 */
    uint64_t doubtful_count; /* about how many may belong to a neighbouring row */
};

/* Returns NULL, or what is wrong with the scale. */
const char *histogram_begin(struct histogram *histogram, struct histogram_scale scale);
void histogram_clear(struct histogram *histogram);
void histogram_free(struct histogram *histogram);

/* Either exact durations one by one, or all at once a settled distribution that stands for
 * `total` of them. A bin that lies across an edge is shared out in proportion. */
void histogram_add(struct histogram *histogram, double ns);
void histogram_fill(struct histogram *histogram, const struct distribution *durations,
                    uint64_t total);

/* The rows, the statistics and percentiles of `durations`, and what is doubtful about the rows. */
void histogram_write(FILE *out, const struct histogram *histogram,
                     const struct distribution *durations, bool hides_empty);

#endif
