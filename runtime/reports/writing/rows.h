/* Rows of named fields, written as CSV or as a JSON list. Every row has the same fields. */
#ifndef RUNTIME_REPORTS_WRITING_ROWS_H
#define RUNTIME_REPORTS_WRITING_ROWS_H

#include "runtime/reports/writing/json_output.h"

struct rows {
    struct json_list list;
    bool is_json;
    ARRAY_OF(struct field) fields; /* of the row that is being put together */
};

struct rows rows_begin_csv(FILE *out);
struct rows rows_begin_json(FILE *out, const char *key);

void rows_add(struct rows *rows, const struct field *fields, uint32_t count);
/* Its name and module, and in the second case its numbers too. `function` may be NULL. */
void rows_add_name(struct rows *rows, const struct profile_function *function);
void rows_add_function(struct rows *rows, const struct profile_function *function);

/* The first row is a header, of which only the names count. */
void rows_end_header(struct rows *rows);
void rows_end_row(struct rows *rows);
void rows_end(struct rows *rows);

#endif
