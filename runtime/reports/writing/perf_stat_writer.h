/* Writes readings as `perf stat` does: its CSV, or a table for people. */
#ifndef RUNTIME_REPORTS_WRITING_PERF_STAT_WRITER_H
#define RUNTIME_REPORTS_WRITING_PERF_STAT_WRITER_H

#include "runtime/counters/metrics.h"

#include <stdio.h>

/* value, unit, event, [cgroup,] run time, percent, metric, metric's unit. A `cgroup` adds that
 * column and leaves out the lines of further metrics, both as Mesos needs. */
void perf_stat_write_csv(FILE *out, const reading_array *readings, const metric_array *metrics,
                         const char *separator, const char *cgroup);

/* A line for each counter, with its source and metrics. */
void perf_stat_write_table(FILE *out, const reading_array *readings, const metric_array *metrics);

/* What a table or CSV cannot say: reasons, what qualifies a value, and metrics that were left out.
 * One line for each cause, after `prefix`. */
void perf_stat_write_notes(FILE *out, const reading_array *readings, const metric_array *metrics,
                           const char *prefix);

#endif
