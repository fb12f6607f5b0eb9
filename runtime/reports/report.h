/* The table of report formats, whose writers are in formats/. */
#ifndef RUNTIME_REPORTS_REPORT_H
#define RUNTIME_REPORTS_REPORT_H

#include "runtime/reports/formats/formats.h"

#include <stdio.h>

struct report_format {
    const char *name;
    const char *file_name; /* in a run's folder */
    /* Returns NULL, or why it could not be written, for the caller to free. */
    char *(*write)(FILE *out, const struct profile *profile);
    /* Tells the user what the format has no place for. May be NULL. */
    void (*write_notes)(FILE *out, const struct profile *profile);
    const char *needs_probes; /* what it shows that samples lack, or NULL */
    bool needs_tree;
    bool is_binary; /* and so never written to a terminal */
};

/* Ends with a row whose name is NULL. */
extern const struct report_format report_formats[];

#endif
