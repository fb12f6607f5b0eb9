/* The HTML report: one file that holds the page, its libraries and the profile as JSON. */
#ifndef RUNTIME_REPORTS_FORMATS_HTML_HTML_H
#define RUNTIME_REPORTS_FORMATS_HTML_HTML_H

#include "runtime/model/profile.h"

#include <stdio.h>

/* Returns NULL, or a message to free. */
char *report_write_html(FILE *out, const struct profile *profile);

#endif
