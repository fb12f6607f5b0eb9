/* The table of functions, and the notes around it. */
#ifndef RUNTIME_REPORTS_WRITING_TABLE_H
#define RUNTIME_REPORTS_WRITING_TABLE_H

#include "runtime/model/profile.h"
#include "runtime/reports/writing/units.h"

#include <stdio.h>

struct table_style {
    double all_self_ns; /* what shares are of */
    bool shows_modules;
    bool is_brief;
    const char *kept_title; /* a column that is shown however narrow the terminal, or NULL */
};

enum table_column {
    TABLE_SHARE,
    TABLE_SELF,
    TABLE_TOTAL,
    TABLE_OFF_CPU,
    TABLE_CALLS,
    TABLE_FIRST_STATISTIC,
    TABLE_COLUMNS = TABLE_FIRST_STATISTIC + STATISTICS,
};

struct table_row {
    double values[TABLE_COLUMNS];
    struct short_text cells[TABLE_COLUMNS];
};

struct table_row table_row_of(const struct profile_function *function, double all_self_ns);

/* What a mark in the table means. NULL for MARK_MEASURED. */
extern const char *const table_legends[MARKS];
/* In the order in which a legend lists them. */
extern const enum mark table_legend_order[MARKS - 1];

void table_write(FILE *out, const function_array *functions, const struct table_style *style);

/* A line on each mark that their rows carry. */
void table_write_legend(FILE *out, const function_array *functions);

/* What follows a function's name, for the caller to free. */
char *table_module_detail(const struct profile_function *function, bool shows_module);

/* Writes a paragraph, wrapped if `out` is a terminal. */
void table_write_note(FILE *out, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
