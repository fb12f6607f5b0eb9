/* What the JSON documents are built from. A document is written a member at a time, and a list a
 * row to a line, so that memory does not grow with the report. */
#ifndef RUNTIME_REPORTS_WRITING_JSON_OUTPUT_H
#define RUNTIME_REPORTS_WRITING_JSON_OUTPUT_H

#include "runtime/reports/writing/fields.h"

#include <json-c/json.h>
#include <stdio.h>

/* `key` must be new to the object, and outlive it. */
void json_put(json_object *object, const char *key, json_object *value);
void json_put_fields(json_object *object, const struct field *fields, size_t count);

/* These give null for NULL or NAN. */
json_object *json_text(const char *text);
json_object *json_tenths(double value);
json_object *json_number(double value);

/* Takes over the value. */
void json_write_member(FILE *out, const char *key, json_object *value);

void json_begin_document(FILE *out);
void json_end_document(FILE *out);

struct json_list {
    FILE *out;
    bool has_rows;
};

struct json_list json_begin_list(FILE *out, const char *key);
void json_write_row(struct json_list *list, json_object *row);
void json_end_list(const struct json_list *list);
void json_write_texts(FILE *out, const char *key, const string_array *texts);

#endif
