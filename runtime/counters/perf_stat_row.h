/* One line of `perf stat` output, between the parsers of its two formats and the reader. */
#ifndef RUNTIME_COUNTERS_PERF_STAT_ROW_H
#define RUNTIME_COUNTERS_PERF_STAT_ROW_H

#include "runtime/counters/reading.h"

#define PERF_STAT_DIGITS "0123456789"

/* It owns its strings, of which only `place` and `cgroup` may be NULL. */
struct perf_stat_row {
    uint32_t line;
    double seconds; /* the end of its interval, or NAN */
    char *place;    /* a CPU, core or thread */
    char *value;    /* as it was written */
    char *unit;
    char *event;
    char *cgroup;
    double running_ns;    /* NAN in old layouts */
    double percent;       /* likewise */
    double error_percent; /* what perf calls the variance; NAN or 0 for none */
};

typedef ARRAY_OF(struct perf_stat_row) perf_stat_rows;

/* They take the file's lines, with comments emptied. They return NULL, or a problem to free. */
char *perf_stat_csv_parse(const string_array *lines, perf_stat_rows *rows);
char *perf_stat_json_parse(const string_array *lines, perf_stat_rows *rows);

/* Turns cpu_core/cycles/u and cpu_atom/cycles/u into one row of cycles:u. The values must be valid.
 */
void perf_stat_rows_rename(perf_stat_rows *rows);

/* For fields that may be NULL, and times that may be NAN. */
bool perf_stat_is_same(const char *left, const char *right);
bool perf_stat_is_same_time(double left, double right);

/* A number with no sign, and a point or a comma before its decimals. NAN for anything else. */
double perf_stat_number(const char *text);

/* COUNTER_COUNTED, unless the text is one of the two that stand in for a value. */
enum counter_reason perf_stat_status(const char *text);

/* Says that the start of `text` is not `expected`. The caller frees it. */
char *perf_stat_mismatch(const char *text, const char *expected);

/* Puts the line's number before a problem, which it takes over. NULL stays NULL. */
char *perf_stat_at_line(uint32_t line, char *problem);

void perf_stat_row_free(struct perf_stat_row *row);
void perf_stat_rows_free(perf_stat_rows *rows);

#endif
