#include "runtime/reports/writing/rows.h"

static void write_text_cell(FILE *out, const char *text)
{
    const bool needs_quotes = strpbrk(text, ",\";") != NULL;
    if (needs_quotes)
        fputc('"', out);
    /* A spreadsheet would run a cell that starts like a formula. */
    if (*text && strchr("=+-@", text[strspn(text, " ")]))
        fputc('\'', out);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    if (needs_quotes)
        fputc('"', out);
}

static void write_csv_line(FILE *out, const struct rows *rows, bool is_header)
{
    ARRAY_EACH (field, rows->fields) {
        if (field != rows->fields.items)
            fputc(',', out);
        if (is_header)
            write_text_cell(out, field->name);
        else if (field->type != FIELD_TEXT)
            fputs(field_text(field).text, out);
        else if (field->text)
            write_text_cell(out, field->text);
    }
    fputc('\n', out);
}

struct rows rows_begin_csv(FILE *out)
{
    return (struct rows){.list = {.out = out}};
}

struct rows rows_begin_json(FILE *out, const char *key)
{
    return (struct rows){.list = json_begin_list(out, key), .is_json = true};
}

void rows_add(struct rows *rows, const struct field *fields, uint32_t count)
{
    memcpy(ARRAY_EXTEND(rows->fields, count), fields, count * sizeof *fields);
}

void rows_add_name(struct rows *rows, const struct profile_function *function)
{
    const struct field fields[] = {
        {"name", FIELD_TEXT, .text = function ? function->name : NULL},
        {"module", FIELD_TEXT, .text = function ? function->module->name : NULL}};
    rows_add(rows, fields, COUNT_OF(fields));
}

void rows_add_function(struct rows *rows, const struct profile_function *function)
{
    static const struct profile_function blank;
    rows_add_name(rows, function);
    rows_add(rows, fields_of(function ? function : &blank).all, FUNCTION_FIELDS);
}

void rows_end_header(struct rows *rows)
{
    if (!rows->is_json)
        write_csv_line(rows->list.out, rows, true);
    rows->fields.count = 0;
}

void rows_end_row(struct rows *rows)
{
    if (rows->is_json) {
        json_object *row = json_object_new_object();
        json_put_fields(row, rows->fields.items, rows->fields.count);
        json_write_row(&rows->list, row);
    } else {
        write_csv_line(rows->list.out, rows, false);
    }
    rows->fields.count = 0;
}

void rows_end(struct rows *rows)
{
    if (rows->is_json)
        json_end_list(&rows->list);
    free(rows->fields.items);
}
