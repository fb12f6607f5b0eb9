/* How a function's time differs between processes, such as the ranks of an MPI job. */
#ifndef RUNTIME_REPORTS_VIEWS_SPREAD_H
#define RUNTIME_REPORTS_VIEWS_SPREAD_H

#include "runtime/reports/writing/fields.h"

#include <stdio.h>

enum {
    SPREAD_FIELDS = 9
};

struct spread_fields {
    struct field all[SPREAD_FIELDS];
};

extern const char *const spread_measure_names[SPREAD_MEASURES];

struct spread_fields spread_fields_of(const struct spread *spread);

/* The largest less the mean: what even shares would save. NAN without two processes. */
double spread_excess(const struct spread *spread);

/* Its id, and its rank if it has one. */
struct short_text spread_process_name(struct process_id process);

/* For the text report, and for the table at exit. Nothing if there is only one process. */
void spread_write_section(FILE *out, const struct profile *profile);
void spread_write_hint(FILE *out, const struct profile *profile);

#endif
