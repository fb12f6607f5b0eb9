/* perf writes an object a line. Any white space between values is taken, and arrays of them. */
#include "runtime/counters/perf_stat_row.h"

#include <json-c/json.h>
#include <libiberty/safe-ctype.h>
#include <math.h>
#include <string.h>

static const char *const place_keys[] = {"cpu",   "core",    "die",    "socket",
                                         "cache", "cluster", "thread", "node"};

/* In some locales perf writes 100,00, which is not JSON. It puts a space after a true comma. */
static void mend_decimal_commas(char *line)
{
    bool is_in_string = false;
    for (char *at = line; *at; at++) {
        if (*at == '\\' && at[1])
            at++;
        else if (*at == '"')
            is_in_string = !is_in_string;
        else if (!is_in_string && ISDIGIT(*at) && at[1] == ',' && ISDIGIT(at[2]))
            at[1] = '.';
    }
}

static const char *text_of(json_object *object, const char *key)
{
    return json_object_get_string(json_object_object_get(object, key));
}

static char *copy_of(json_object *object, const char *key)
{
    const char *text = text_of(object, key);
    return text && *text ? xstrdup(text) : NULL;
}

static double number_of(json_object *object, const char *key)
{
    const char *text = text_of(object, key);
    return text ? perf_stat_number(text) : NAN;
}

static char *add_object(json_object *object, uint32_t line, perf_stat_rows *rows)
{
    const char *value = text_of(object, "counter-value");
    const char *event = text_of(object, "event");
    const char *unit = text_of(object, "unit");
    if (!value && !event && (text_of(object, "metric-value") || text_of(object, "metricgroup")))
        return NULL; /* a further metric of the row above */
    if (!value || !event || !*event)
        return xasprintf("line %u: there is no \"%s\"", line, value ? "event" : "counter-value");
    struct perf_stat_row row = {.line = line,
                                .seconds = number_of(object, "interval"),
                                .value = xstrdup(value),
                                .unit = xstrdup(unit ? unit : ""),
                                .event = xstrdup(event),
                                .cgroup = copy_of(object, "cgroup"),
                                .running_ns = number_of(object, "event-runtime"),
                                .percent = number_of(object, "pcnt-running"),
                                .error_percent = number_of(object, "variance")};
    for (size_t i = 0; !row.place && i < COUNT_OF(place_keys); i++)
        row.place = copy_of(object, place_keys[i]);
    ARRAY_PUSH(*rows, row);
    return NULL;
}

static char *add_value(json_object *value, uint32_t line, perf_stat_rows *rows)
{
    if (!json_object_is_type(value, json_type_array))
        return add_object(value, line, rows);
    char *problem = NULL;
    for (size_t i = 0; !problem && i < json_object_array_length(value); i++)
        problem = add_object(json_object_array_get_idx(value, i), line, rows);
    return problem;
}

static char *parse_line(json_tokener *tokener, const char *line, uint32_t number,
                        perf_stat_rows *rows)
{
    char *text = concat(line, "\n", NULL);
    mend_decimal_commas(text);
    char *problem = NULL;
    for (const char *rest = text; !problem && rest[strspn(rest, " \t\n")];) {
        json_object *value = json_tokener_parse_ex(tokener, rest, (int)strlen(rest));
        const enum json_tokener_error error = json_tokener_get_error(tokener);
        if (error == json_tokener_continue)
            break;
        problem = error ? xasprintf("line %u: not JSON: %s", number, json_tokener_error_desc(error))
                        : add_value(value, number, rows);
        rest += json_tokener_get_parse_end(tokener);
        json_object_put(value);
    }
    free(text);
    return problem;
}

char *perf_stat_json_parse(const string_array *lines, perf_stat_rows *rows)
{
    json_tokener *tokener = json_tokener_new();
    if (!tokener)
        xmalloc_failed(0);
    char *problem = NULL;
    uint32_t last = 0;
    for (uint32_t i = 0; !problem && i < lines->count; i++) {
        last = *lines->items[i] ? i + 1 : last;
        problem = parse_line(tokener, lines->items[i], i + 1, rows);
    }
    if (!problem && json_tokener_get_error(tokener) == json_tokener_continue)
        problem = xasprintf("line %u: the JSON is cut short", last);
    json_tokener_free(tokener);
    return problem;
}
