/* Performance counters in reports. Each function writes nothing if the profile has none. */
#ifndef RUNTIME_REPORTS_VIEWS_COUNTERS_H
#define RUNTIME_REPORTS_VIEWS_COUNTERS_H

#include "runtime/reports/writing/rows.h"

/* counters_text.c */

/* An amount of the reading's event. */
struct short_text counters_amount(const struct counter_reading *reading, struct figure amount);

/* Those that have a value, in all or for one of their parts, and then the metrics. NULL if none has
 * one. The caller frees it. `elapsed_ns` may be NAN. */
char *counters_describe(const struct profile_counts *counts, const reading_array *readings,
                        bool is_mean, double elapsed_ns);

void counters_write_section(FILE *out, const struct profile *profile, bool is_brief);

/* counters_rows.c */

/* NULL for NULL. */
json_object *counters_json_of(const struct counter_reading *reading);

/* The members `counters` and `metrics`, by name. `elapsed_ns` may be NAN. */
void counters_put(json_object *row, const struct profile_counts *counts,
                  const reading_array *readings, double elapsed_ns);
/* Those, and each counter's distribution over the function's calls. */
void counters_put_function(json_object *row, const struct profile_counts *counts,
                           const struct profile_function *function);
/* The program's counters and metrics, and its threads'. */
void counters_write_json(FILE *out, const struct profile *profile);

/* A column for each of the profile's counters. `readings` may be NULL. */
void counters_add_columns(struct rows *rows, const struct profile_counts *counts,
                          const reading_array *readings);

#endif
