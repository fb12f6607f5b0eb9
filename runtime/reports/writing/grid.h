/* Columns of numbers and then a name, aligned and fitted to the terminal. */
#ifndef RUNTIME_REPORTS_WRITING_GRID_H
#define RUNTIME_REPORTS_WRITING_GRID_H

#include "runtime/reports/writing/units.h"
#include "runtime/support/array.h"

#include <stdbool.h>
#include <stdio.h>

struct grid_column {
    const char *title;
    /* A narrow terminal loses the columns with the highest number first, and never 0 or 1. */
    uint32_t priority;
    bool is_optional; /* left out if it has nothing but dashes */
};

struct grid_row {
    char *name;
    char *detail; /* follows the name if there is room */
};

struct grid {
    const struct grid_column *columns;
    uint32_t column_count;
    const char *name_title;
    const char *kept_title;    /* of a column that is never lost, or NULL */
    uint32_t brief_priority;   /* unless it is 0, columns from here on are always left out */
    uint32_t least_name_width; /* or 0 for the usual */
    uint32_t width;            /* or 0 for the terminal's */
    ARRAY_OF(struct short_text) cells;
    ARRAY_OF(struct grid_row) rows;
};

/* Takes over both strings. `detail` may be NULL. */
void grid_add_row(struct grid *grid, const struct short_text *cells, char *name, char *detail);

/* Also frees. */
void grid_write(FILE *out, struct grid *grid);

/* UINT32_MAX unless it is a terminal. */
uint32_t grid_terminal_width(FILE *out);

#endif
