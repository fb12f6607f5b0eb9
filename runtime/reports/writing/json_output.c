#include "runtime/reports/writing/json_output.h"

enum {
    JSON_FORMAT = 1
};

void json_put(json_object *object, const char *key, json_object *value)
{
    json_object_object_add_ex(object, key, value,
                              JSON_C_OBJECT_ADD_KEY_IS_NEW | JSON_C_OBJECT_KEY_IS_CONSTANT);
}

static json_object *value_of(const struct field *field)
{
    if (field->type == FIELD_FLAG)
        return json_object_new_boolean(field->count != 0);
    if (field->type == FIELD_COUNT)
        return json_object_new_uint64(field->count);
    if (field->type == FIELD_TEXT)
        return json_text(field->text);
    const struct short_text number = field_text(field);
    return *number.text ? json_object_new_double_s(field->ns, number.text) : NULL;
}

void json_put_fields(json_object *object, const struct field *fields, size_t count)
{
    for (size_t i = 0; i < count; i++)
        json_put(object, fields[i].name, value_of(&fields[i]));
}

json_object *json_text(const char *text)
{
    return text ? json_object_new_string(text) : NULL;
}

json_object *json_tenths(double value)
{
    return value_of(&(struct field){.type = FIELD_NS, .ns = value});
}

json_object *json_number(double value)
{
    return value_of(&(struct field){.type = FIELD_NUMBER, .ns = value});
}

static void json_write_value(FILE *out, json_object *value)
{
    fputs(json_object_to_json_string_ext(value,
                                         JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE),
          out);
    json_object_put(value);
}

void json_write_member(FILE *out, const char *key, json_object *value)
{
    fprintf(out, ",\n  \"%s\": ", key);
    json_write_value(out, value);
}

void json_begin_document(FILE *out)
{
    fprintf(out, "{\n  \"format\": %d", JSON_FORMAT);
}

void json_end_document(FILE *out)
{
    fputs("\n}\n", out);
}

struct json_list json_begin_list(FILE *out, const char *key)
{
    fprintf(out, ",\n  \"%s\": [", key);
    return (struct json_list){.out = out};
}

void json_write_row(struct json_list *list, json_object *row)
{
    fputs(list->has_rows ? ",\n    " : "\n    ", list->out);
    list->has_rows = true;
    json_write_value(list->out, row);
}

void json_end_list(const struct json_list *list)
{
    fputs(list->has_rows ? "\n  ]" : "]", list->out);
}

void json_write_texts(FILE *out, const char *key, const string_array *texts)
{
    struct json_list list = json_begin_list(out, key);
    ARRAY_EACH (text, *texts)
        json_write_row(&list, json_text(*text));
    json_end_list(&list);
}
