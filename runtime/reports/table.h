/* The table of functions, aligned and fitted to the terminal. */
#ifndef RUNTIME_REPORTS_TABLE_H
#define RUNTIME_REPORTS_TABLE_H

#include "runtime/profile/profile.h"

#include <stdio.h>

/* Writes the first `row_count` called functions, and a line on each mark that they carry. */
void table_write(FILE *out, const struct profile *profile, uint32_t row_count, bool is_brief);

/* Writes a paragraph, wrapped if `out` is a terminal. */
void table_write_note(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
