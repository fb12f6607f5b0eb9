/* The writers of whole reports. A format is a file or a folder here, and a row of the table in
 * ../report.c. Each writer returns NULL, or why it could not write, for the caller to free. */
#ifndef RUNTIME_REPORTS_FORMATS_FORMATS_H
#define RUNTIME_REPORTS_FORMATS_FORMATS_H

#include "runtime/model/profile.h"

#include <stdio.h>

char *report_write_text(FILE *out, const struct profile *profile);
char *report_write_json(FILE *out, const struct profile *profile);
char *report_write_csv(FILE *out, const struct profile *profile);
char *report_write_folded(FILE *out, const struct profile *profile);
char *report_write_html(FILE *out, const struct profile *profile);
char *report_write_pprof(FILE *out, const struct profile *profile);
char *report_write_perfetto(FILE *out, const struct profile *profile);
char *report_write_perf_stat(FILE *out, const struct profile *profile);
void report_write_folded_notes(FILE *out, const struct profile *profile);
void report_write_perf_stat_notes(FILE *out, const struct profile *profile);
char *report_write_xml(FILE *out, const struct profile *profile);

/* `kept_title` is the column that it is sorted by, which a narrow terminal must not lose. */
void report_write_sorted_text(FILE *out, const struct profile *profile, const char *kept_title);
/* Of a sampled profile, whose list of functions may have been shortened. */
void report_write_sampled_text(FILE *out, const struct profile *profile, uint32_t more_functions,
                               uint32_t top_lines);
/* What `probe sample` prints: the JSON report, in which `processes` is only their number. */
char *report_write_sample_json(FILE *out, const struct profile *profile);
void report_write_warnings(FILE *out, const string_array *warnings);

/* The short table that is shown when the program exits. */
void report_write_summary(FILE *out, const struct profile *profile);

/* What `probe list` shows: a profile that has catalogs and no calls. Other members may be written
 * between these two. */
void report_begin_json(FILE *out, const struct profile *profile);
void report_end_json(FILE *out, const struct profile *profile);

#endif
