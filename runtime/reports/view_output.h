/* Writes a view in one of the formats that have views: text, JSON and CSV. */
#ifndef RUNTIME_REPORTS_VIEW_OUTPUT_H
#define RUNTIME_REPORTS_VIEW_OUTPUT_H

#include "runtime/reports/report.h"
#include "runtime/reports/views/view.h"

/* The other formats show the whole profile, each in its own way. */
bool view_fits_format(const struct report_format *format);

/* A `top` of 0 stands for the view's own. Returns what the format's writer does. */
char *view_write(FILE *out, struct profile *profile, const struct report_view *view,
                 const struct report_format *format, struct listing listing);

/* NULL if such a run has what they show, as view_write() requires. Otherwise a message to free. */
char *view_refusal(const struct report_view *view, const struct report_format *format,
                   bool is_sampled);

#endif
