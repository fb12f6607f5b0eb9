#include "patcher/plan/transactions.h"

#include <libiberty/safe-ctype.h>
#include <string.h>
#include <strings.h>

#define BLANKS " \t\r\n"

/* A parser that fails leaves `at` on the fault, and returns a message to free. */
struct parser {
    const char *at;
    struct point point;
};

static char *copy_trimmed(const char *start, const char *end)
{
    while (end > start && ISSPACE(end[-1]))
        end--;
    return xstrndup(start, (size_t)(end - start));
}

/* A C++ name can have [abi:cxx11] and operator[] in it. */
static bool starts_value(const char *at)
{
    return *at == '[' && at[1] != ']' && strncmp(at, "[abi:", 5) != 0;
}

static const char *end_of_place(const char *start)
{
    int depth = 0;
    const char *at = start;
    for (; *at && *at != ';' && (depth > 0 || (*at != '>' && !starts_value(at))); at++) {
        if (strncmp(at, "operator", 8) == 0 && (at == start || !ISIDNUM(at[-1])) && !ISIDNUM(at[8]))
            at += 7 + strspn(at + 8, "<>-=");
        else
            depth += (*at == '<' || *at == '(') - (depth > 0 && (*at == '>' || *at == ')'));
    }
    return at;
}

static bool parse_number(const char *text, int base, uint32_t *number)
{
    char *end = NULL;
    const unsigned long long value = strtoull(text, &end, base);
    *number = (uint32_t)value;
    return ISDIGIT(*text) && !*end && value <= INT32_MAX;
}

static bool is_in_operator(const char *place, const char *sign)
{
    return sign - place >= 8 && (strncmp(sign - 8, "operator", 8) == 0 || sign[-1] == '+');
}

/* Cuts `place` down to the function, file or marker. */
static char *parse_kind(struct parser *parser, char *place)
{
    struct point *point = &parser->point;
    char *sign = strrchr(place, '%');
    const char *problem = NULL;
    if (strncmp(place, "sdt:", 4) == 0) {
        point->kind = POINT_MARKER;
        parser->at += 4;
        memmove(place, place + 4, strlen(place) - 3);
        sign = strchr(place, ':');
        return sign && sign > place && sign[1] ? NULL : xstrdup("expected sdt:PROVIDER:NAME");
    }
    if (sign && !is_in_operator(place, sign)) {
        point->kind = POINT_RETURN;
        problem = strcmp(sign, "%return") == 0 ? NULL : "expected %return";
    } else if ((sign = strrchr(place, '+')) != NULL && !is_in_operator(place, sign) &&
               !strchr(sign, ':')) {
        point->kind = POINT_OFFSET;
        problem =
            parse_number(sign + 1, 0, &point->number) ? NULL : "expected an offset, such as +0x1c";
    } else if ((sign = strrchr(place, ':')) != NULL && sign > place && sign[-1] != ':' &&
               !strchr(sign, ']')) {
        point->kind = POINT_LINE;
        problem = parse_number(sign + 1, 10, &point->number) && point->number
                      ? NULL
                      : "expected a line number";
    } else {
        return NULL;
    }
    *sign = '\0';
    parser->at += problem ? sign - place : 0;
    return problem ? xstrdup(problem) : NULL;
}

static char *parse_place(struct parser *parser)
{
    struct point *point = &parser->point;
    const char *end = end_of_place(parser->at);
    point->label = copy_trimmed(parser->at, end);
    char *place = xstrdup(point->label);
    char *module = strrchr(place, '@');
    if (module)
        *module++ = '\0';
    /* A function as reports name it, with the rest of the point after its module. */
    const char *rest = module ? strpbrk(module, "%+") : NULL;
    rest = rest && (*rest == '%' || strncmp(rest, "+0x", 3) == 0) ? rest : "";
    module = module ? xstrndup(module, strlen(module) - strlen(rest)) : NULL;
    place = reconcat(place, place, rest, NULL);
    char *problem = parse_kind(parser, place);
    char *text = concat(place, module ? "@" : "", module, NULL);
    selector_array selectors = {0};
    string_array problems = {0};
    if (!problem && *place && *place != '!')
        selectors_parse(&selectors, text, &problems);
    if (selectors.count == 1) {
        point->selector = selectors.items[0];
        selectors.count = 0;
        parser->at = end;
    } else if (!problem) {
        problem = xstrdup("expected a function, FILE:LINE or sdt:PROVIDER:NAME");
    }
    selectors_free(&selectors);
    strings_free(&problems);
    free(text);
    free(module);
    free(place);
    return problem;
}

static char *parse_value(struct parser *parser)
{
    struct point *point = &parser->point;
    parser->at += 1 + strspn(parser->at + 1, BLANKS);
    const bool is_key = strncasecmp(parser->at, "key", 3) == 0;
    const char *after = parser->at + (is_key ? 3 : strncasecmp(parser->at, "by", 2) == 0 ? 2 : 0);
    if (after == parser->at || after[strspn(after, BLANKS)] != '=')
        return xstrdup("expected key=VALUE or by=VALUE");
    const enum point_flag flag = is_key ? POINT_HAS_KEY : POINT_HAS_BY;
    if (point->id & flag)
        return xasprintf("a point can have only one %s", is_key ? "key" : "by");
    point->id |= flag;
    struct value *value = is_key ? &point->key : &point->by;
    const char *start = parser->at = strchr(after, '=') + 1;
    char *problem = value_parse(value, &parser->at);
    if (problem)
        return problem;
    if (value->is_result && point->kind != POINT_RETURN) {
        parser->at = start;
        return xstrdup("retval is known only at a %return point");
    }
    point->id |= !is_key && value->type == VALUE_STRING ? POINT_BY_IS_TEXT : 0;
    if (point->kind == POINT_RETURN && value->argument)
        point->id |= is_key ? POINT_RECALLS_KEY : POINT_RECALLS_BY;
    if (*parser->at != ']')
        return xstrdup("expected a closing bracket");
    parser->at += 1 + strspn(parser->at + 1, BLANKS);
    return NULL;
}

static char *parse_point(struct parser *parser, point_array *points)
{
    parser->point = (struct point){.problem_rank = UINT32_MAX};
    parser->at += strspn(parser->at, BLANKS);
    char *problem = parse_place(parser);
    while (!problem && *parser->at == '[')
        problem = parse_value(parser);
    ARRAY_PUSH(*points, parser->point);
    return problem;
}

static void drop_from(point_array *points, uint32_t first)
{
    while (points->count > first) {
        struct point *point = &points->items[--points->count];
        selector_array selectors = {0};
        ARRAY_PUSH(selectors, point->selector);
        selectors_free(&selectors);
        free(point->label);
        free(point->transaction);
        free(point->problem);
    }
}

static void number_points(point_array *points, uint32_t first, uint32_t transaction)
{
    bool has_key = false;
    for (uint32_t i = first; i < points->count; i++) {
        struct point *point = &points->items[i];
        point->id |= (transaction * POINT_LIMIT + i - first) |
                     (i + 1 == points->count ? POINT_IS_LAST : 0) |
                     (!has_key && point->id & POINT_HAS_KEY ? POINT_GIVES_KEY : 0);
        has_key |= (point->id & POINT_HAS_KEY) != 0;
    }
}

static char *parse_points(struct parser *parser, point_array *points)
{
    const uint32_t first = points->count;
    char *problem = NULL;
    do {
        parser->at++;
        if (points->count - first == POINT_LIMIT)
            return xasprintf("a transaction can have at most %d points", POINT_LIMIT);
        problem = parse_point(parser, points);
    } while (!problem && *parser->at == '>');
    if (!problem && (*parser->at || points->count - first < 2))
        problem = xstrdup("expected > and another point");
    return problem;
}

static char *parse_definition(struct parser *parser, point_array *points)
{
    const char *equals = parser->at + strcspn(parser->at, "=>[");
    if (*equals != '=' || equals == parser->at)
        return xstrdup("expected a name and =, as in life=eat>doze");
    char *name = copy_trimmed(parser->at, equals);
    uint32_t count = 0;
    char *problem = NULL;
    ARRAY_EACH (point, *points) {
        count += point->transaction != NULL;
        if (point->transaction && strcmp(point->transaction, name) == 0)
            problem = xstrdup("another transaction has this name");
    }
    if (!problem && count == TRANSACTION_LIMIT)
        problem = xasprintf("there can be at most %d transactions", TRANSACTION_LIMIT);
    const uint32_t first = points->count;
    if (!problem) {
        parser->at = equals;
        problem = parse_points(parser, points);
    }
    if (problem) {
        drop_from(points, first);
        free(name);
        return problem;
    }
    points->items[first].transaction = name;
    number_points(points, first, count);
    return NULL;
}

static char *point_at_fault(const char *text, const char *at, char *problem)
{
    char *message =
        xasprintf("'%s' is ignored: %s, at column %ld (%s%.*s%s)", text, problem, at - text + 1,
                  *at ? "'" : "its end", (int)name_fitting_length(at, 20), at, *at ? "'" : "");
    free(problem);
    return message;
}

void transactions_parse(point_array *points, const char *text, string_array *problems)
{
    while (*(text += strspn(text, ";" BLANKS))) {
        char *definition = copy_trimmed(text, strchrnul(text, ';'));
        struct parser parser = {.at = definition};
        char *problem = parse_definition(&parser, points);
        if (problem) {
            problem = point_at_fault(definition, parser.at, problem);
            ARRAY_PUSH(*problems, reconcat(problem, "PROBE_TXN: ", problem, NULL));
        }
        text = strchrnul(text, ';');
        free(definition);
    }
}

char *transactions_parse_point(point_array *points, const char *text)
{
    struct parser parser = {.at = text};
    char *problem = parse_point(&parser, points);
    if (!problem && *parser.at)
        problem = xstrdup("expected the end of the point");
    if (problem)
        drop_from(points, points->count - 1);
    return problem ? point_at_fault(text, parser.at, problem) : NULL;
}

void transactions_free(point_array *points)
{
    drop_from(points, 0);
    free(points->items);
}
