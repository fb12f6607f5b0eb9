/* Reads what `perf stat -x` or `perf stat -j` wrote, in any layout, as one reading for each event
 * and cgroup. Rows for intervals, CPUs and threads are added up. */
#ifndef RUNTIME_COUNTERS_PERF_STAT_READER_H
#define RUNTIME_COUNTERS_PERF_STAT_READER_H

#include "runtime/counters/reading.h"

struct perf_stat_file {
    reading_array readings; /* in the file's order; an event that was counted twice has two */
    double elapsed_ns;      /* NAN unless the file has intervals or duration_time */
    string_array strings;
};

/* Each returns NULL, or a problem with its line, which the caller frees. Free the file either way.
 */
char *perf_stat_read(struct perf_stat_file *file, const char *path);
char *perf_stat_parse(struct perf_stat_file *file, const char *text);

void perf_stat_free(struct perf_stat_file *file);

#endif
