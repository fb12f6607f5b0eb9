/* A comparison as text, JSON and HTML. */
#ifndef RUNTIME_REPORTS_DIFF_COMPARISON_OUTPUT_H
#define RUNTIME_REPORTS_DIFF_COMPARISON_OUTPUT_H

#include "runtime/model/comparison/comparison.h"

#include <stdio.h>

void comparison_write_text(FILE *out, const struct comparison *comparison, uint32_t top);
void comparison_write_json(FILE *out, const struct comparison *comparison, uint32_t top);
void comparison_write_html(FILE *out, const struct comparison *comparison, uint32_t top);

#endif
