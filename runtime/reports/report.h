/* The report formats. Each is one file and one row of the table in report.c. */
#ifndef RUNTIME_REPORTS_REPORT_H
#define RUNTIME_REPORTS_REPORT_H

#include "runtime/model/profile.h"

#include <stdio.h>

struct report_format {
    const char *name;
    const char *file_name; /* in a run's folder */
    /* Returns NULL, or why it could not be written, for the caller to free. */
    char *(*write)(FILE *out, const struct profile *profile);
    /* Tells the user what the format has no place for. May be NULL. */
    void (*write_notes)(FILE *out, const struct profile *profile);
    bool needs_tree;
    bool is_binary; /* and so never written to a terminal */
};

/* Ends with a row whose name is NULL. */
extern const struct report_format report_formats[];

char *report_write_text(FILE *out, const struct profile *profile);
char *report_write_json(FILE *out, const struct profile *profile);
char *report_write_csv(FILE *out, const struct profile *profile);
char *report_write_folded(FILE *out, const struct profile *profile);
char *report_write_perf_stat(FILE *out, const struct profile *profile);
void report_write_folded_notes(FILE *out, const struct profile *profile);
void report_write_perf_stat_notes(FILE *out, const struct profile *profile);
char *report_write_xml(FILE *out, const struct profile *profile);

/* `kept_title` is the column that it is sorted by, which a narrow terminal must not lose. */
void report_write_sorted_text(FILE *out, const struct profile *profile, const char *kept_title);
void report_write_warnings(FILE *out, const string_array *warnings);

/* The short table that is shown when the program exits. */
void report_write_summary(FILE *out, const struct profile *profile);

/* What `probe list` shows: a profile that has catalogs and no calls. Other members may be written
 * between these two. */
void report_begin_json(FILE *out, const struct profile *profile);
void report_end_json(FILE *out, const struct profile *profile);

#endif
