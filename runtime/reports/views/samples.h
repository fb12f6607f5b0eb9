/* What whole reports and other views show of a sampled profile. */
#ifndef RUNTIME_REPORTS_VIEWS_SAMPLES_H
#define RUNTIME_REPORTS_VIEWS_SAMPLES_H

#include "runtime/reports/views/listing.h"
#include "runtime/reports/writing/grid.h"
#include "runtime/reports/writing/rows.h"

enum {
    SAMPLE_FIELDS = 4
};

struct sample_fields {
    struct field all[SAMPLE_FIELDS];
};

struct sample_fields samples_fields_of(const struct profile_sampling *sampling,
                                       struct sample_counts counts);
/* Adds nothing for a probed profile. `function` may be NULL. */
void samples_add_columns(struct rows *rows, const struct profile *profile,
                         const struct profile_function *function);

/* The members that say what was sampled, and how. */
void samples_write_json_settings(FILE *out, const struct profile_sampling *sampling);
void samples_write_json_lines(FILE *out, const struct profile_sampling *sampling);

/* A time for a clock, and otherwise a count. */
struct short_text samples_events_text(const struct profile_sampling *sampling, double events);
/* NAN if the run has no sample in the kernel. */
double samples_kernel_percent(const struct profile_sampling *sampling, struct sample_counts counts);

/* The texts of a row, for the caller to free. The line must be known. */
char *samples_module_detail(const struct profile_function *function);
char *samples_line_name(const struct profile_line *line);
char *samples_line_detail(const struct profile_line *line);

/* Shares are of `all_events`. A row takes over both strings, and `detail` may be NULL. */
struct grid samples_begin_grid(const char *name_title);
void samples_add_row(struct grid *grid, const struct profile_sampling *sampling,
                     struct sample_counts counts, uint64_t all_events, char *name, char *detail);
void samples_write_functions(FILE *out, const struct profile_sampling *sampling,
                             const function_array *functions, uint64_t all_events);

/* Those that have a source line. Returns whether there is any. */
bool samples_write_lines(FILE *out, const struct profile_sampling *sampling, uint32_t top);

void samples_write_heading(FILE *out, const struct profile *profile);
void samples_write_legend(FILE *out, const struct profile_sampling *sampling);
void samples_write_missing_lines(FILE *out, const struct profile_sampling *sampling);

/* Drops those of hidden functions, and keeps the top. */
void samples_choose_lines(struct profile_sampling *sampling, uint32_t top);

#endif
