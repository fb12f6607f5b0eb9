/* A row is
 *
 *     [time] [place [count]] value [unit] event [cgroup] [variance%] [run percent [metric...]]
 *
 * The number of fields does not tell which are present, so each is known by its content, row by
 * row. perf quotes nothing: a decimal comma, an event or a thread's name can span fields. */
#include "runtime/counters/known_events.h"
#include "runtime/counters/perf_stat_row.h"
#include "runtime/support/text_file.h"

#include <libiberty/safe-ctype.h>
#include <math.h>
#include <string.h>

enum {
    FIELD_LIMIT = 64,
    LONGEST_SEPARATOR = 4,
    SEPARATOR_SEARCH_BYTES = 128,
};

struct fields {
    const char *separator;
    string_array all;
    uint32_t next;
};

static const char *peek(const struct fields *fields, uint32_t ahead)
{
    return fields->next + ahead < fields->all.count ? fields->all.items[fields->next + ahead] : "";
}

/* Joins the next `count` fields again. */
static char *take(struct fields *fields, uint32_t count)
{
    char *text = xstrdup(peek(fields, 0));
    for (uint32_t i = 1; i < count; i++)
        text = reconcat(text, text, fields->separator, peek(fields, i), NULL);
    fields->next += count;
    return text;
}

static bool is_made_of(const char *text, const char *characters)
{
    return *text && !text[strspn(text, characters)];
}

static bool is_integer(const char *text)
{
    return is_made_of(text, PERF_STAT_DIGITS);
}

static bool is_value(const char *text)
{
    return !isnan(perf_stat_number(text)) || perf_stat_status(text);
}

/* Spreadsheets add the quotes. The brackets hold a space, which can be the separator. */
static void split(struct fields *fields, const char *line)
{
    for (const char *start = line; fields->all.count < FIELD_LIMIT;) {
        const char *first = start + (*fields->separator == ' ' ? 0 : strspn(start, " "));
        const char *closer = *first == '"'   ? strchr(first + 1, '"')
                             : *first == '<' ? strchr(first, '>')
                                             : NULL;
        const char *end = strstr(closer ? closer : start, fields->separator);
        char *copy = xstrndup(start, end ? (size_t)(end - start) : strlen(start));
        char *text = text_trim(copy);
        if (closer && *text == '"' && text[strlen(text) - 1] == '"') {
            text[strlen(text) - 1] = '\0';
            text = text_trim(text + 1);
        }
        ARRAY_PUSH(fields->all, xstrdup(text));
        free(copy);
        if (!end)
            break;
        start = end + strlen(fields->separator);
    }
    while (fields->all.count && !*fields->all.items[fields->all.count - 1])
        free(fields->all.items[--fields->all.count]);
}

/* Whether the field `ahead` and the one after it can be a number with a decimal comma. */
static bool is_split_number(const struct fields *fields, uint32_t ahead)
{
    return strcmp(fields->separator, ",") == 0 && is_integer(peek(fields, ahead)) &&
           ISDIGIT(*peek(fields, ahead + 1));
}

static bool is_cpu(const char *text)
{
    return strncasecmp(text, "CPU", 3) == 0 && is_integer(text + 3);
}

/* S0-D0-C1 or N0, which a count of CPUs follows. */
static bool is_aggregate(const char *text)
{
    return (TOUPPER(*text) == 'S' || TOUPPER(*text) == 'N') && ISDIGIT(text[1]);
}

static bool ends_like_thread(const char *text)
{
    const char *dash = strrchr(text, '-');
    return dash && dash != text && is_integer(dash + 1);
}

static bool is_unit(const char *text)
{
    static const char *const units[] = {"",   "msec",   "ms",    "usec", "us", "nsec", "ns",
                                        "s",  "Joules", "Watts", "MiB",  "MB", "KiB",  "Bytes",
                                        "mJ", "MHz",    "M",     "C",    "'C", "sec"};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strcasecmp(text, units[i]) == 0)
            return true;
    return false;
}

/* A damaged value is known by the unit and the event after it. */
static bool stands_for_value(const struct fields *fields, uint32_t ahead)
{
    const char *text = peek(fields, ahead);
    return is_value(text) || !*text ||
           (is_unit(peek(fields, ahead + 1)) && ISALPHA(*peek(fields, ahead + 2)));
}

/* How many fields from `ahead` on name a place, before a value. */
static uint32_t place_length(const struct fields *fields, uint32_t ahead)
{
    const char *text = peek(fields, ahead);
    if (is_aggregate(text) && !ends_like_thread(text) && is_integer(peek(fields, ahead + 1)) &&
        stands_for_value(fields, ahead + 2))
        return 2;
    if (is_cpu(text))
        return 1;
    for (uint32_t i = ahead; *text && !is_value(text) && i < ahead + 4; i++)
        if (ends_like_thread(peek(fields, i)) && stands_for_value(fields, i + 1))
            return i + 1 - ahead;
    return 0;
}

static void parse_prefix(struct fields *fields, struct perf_stat_row *row)
{
    const char *first = peek(fields, 0);
    const char *point = strpbrk(first, ".,");
    if (strcasecmp(first, "summary") == 0) {
        fields->next++;
    } else if (point && is_value(first) &&
               (strspn(point + 1, PERF_STAT_DIGITS) == 9 || is_value(peek(fields, 1)) ||
                is_cpu(peek(fields, 1)))) {
        row->seconds = perf_stat_number(first);
        fields->next++;
    }
    const uint32_t length = place_length(fields, 0);
    row->place = length ? take(fields, length) : NULL;
}

/* A further metric of the row above. */
static bool is_continuation(const struct fields *fields)
{
    return !*peek(fields, 0) && !*peek(fields, 1) && !*peek(fields, 2);
}

static bool is_known_event(const char *text)
{
    return known_events_find(text, PROCESSOR_OTHER, &(struct counter_spec){0});
}

/* Only the oldest layouts have no unit, and they end after the event or the cgroup. */
static char *parse_unit(struct fields *fields, struct perf_stat_row *row)
{
    const char *text = peek(fields, 0);
    const char *after = peek(fields, 1);
    const bool is_event = !is_unit(text) && (!*after || is_known_event(text) ||
                                             (strpbrk(text, "/:._-") && !is_known_event(after)));
    row->unit = is_event ? xstrdup("") : take(fields, 1);
    if (is_event || is_unit(text) || is_known_event(after) || *peek(fields, 1))
        return NULL;
    return xasprintf("it is ambiguous: %s and %s can be a unit and an event, or an event and a "
                     "cgroup; add an empty unit field before an event",
                     text, after);
}

/* pmu/term,term/ is one event. So is name:u, when a colon separates the fields. */
static uint32_t event_length(const struct fields *fields)
{
    const char *slash = strchr(peek(fields, 0), '/');
    uint32_t length = 1;
    if (slash && !strchr(slash + 1, '/'))
        for (uint32_t i = 1; length == 1 && *peek(fields, i); i++)
            length = strchr(peek(fields, i), '/') ? i + 1 : 1;
    return length +
           (strcmp(fields->separator, ":") == 0 && is_made_of(peek(fields, length), "ukhHGp"));
}

static bool is_variance(const char *text)
{
    return ISDIGIT(*text) && strcmp(text + strspn(text, PERF_STAT_DIGITS ".,"), "%") == 0;
}

/* Takes [variance%] [run percent ...], if that is what is left. Strictly, the percent has two
 * decimals and a metric's value follows; a spreadsheet drops those decimals. */
static bool parse_ending(struct fields fields, bool is_strict, struct perf_stat_row *row)
{
    const bool has_split_variance = is_split_number(&fields, 0) && is_variance(peek(&fields, 1)) &&
                                    !strchr(peek(&fields, 1), '.');
    row->error_percent = 0;
    if (has_split_variance || is_variance(peek(&fields, 0))) {
        char *variance = take(&fields, has_split_variance ? 2 : 1);
        *strchrnul(variance, '%') = '\0';
        row->error_percent = perf_stat_number(variance);
        free(variance);
    }
    if (fields.next >= fields.all.count)
        return true;
    const char *run = peek(&fields, 0);
    const bool is_split = is_split_number(&fields, 1) && is_integer(peek(&fields, 2)) &&
                          strlen(peek(&fields, 2)) == 2;
    fields.next++;
    char *text = take(&fields, is_split ? 2 : 1);
    const double percent = perf_stat_number(text);
    const char *mark = strpbrk(text, ".,");
    const bool is_as_written =
        is_integer(run) && mark && strlen(mark + 1) == 2 && !ISALPHA(*peek(&fields, 0));
    const bool fits = perf_stat_number(run) >= 0 && percent < 101 && (!is_strict || is_as_written);
    free(text);
    if (fits) {
        row->running_ns = perf_stat_number(run);
        row->percent = percent;
    }
    return fits;
}

static char *parse_after_event(struct fields *fields, struct perf_stat_row *row)
{
    struct fields after_cgroup = *fields;
    after_cgroup.next++;
    for (int is_strict = 1; is_strict >= 0; is_strict--) {
        if (parse_ending(*fields, is_strict, row))
            return NULL;
        /* A damaged run time must not pass for a cgroup. */
        if ((!is_strict && ISDIGIT(*peek(fields, 0))) ||
            !parse_ending(after_cgroup, is_strict, row))
            continue;
        if (is_value(peek(fields, 0)) && isnan(row->percent))
            return xasprintf("it is ambiguous: %s can be a cgroup, or the run time of a line that "
                             "was cut short",
                             peek(fields, 0));
        row->cgroup = *peek(fields, 0) ? take(fields, 1) : NULL;
        return NULL;
    }
    char *rest = take(fields, fields->all.count - fields->next);
    char *problem =
        perf_stat_mismatch(rest, "a cgroup, a variance, or a run time and a percentage");
    free(rest);
    return reconcat(problem, "after ", row->event, ", ", problem, NULL);
}

static char *parse_row(struct fields *fields, struct perf_stat_row *row)
{
    if (!is_value(peek(fields, 0)))
        return perf_stat_mismatch(peek(fields, 0), "a counter's value");
    row->value = take(fields, is_split_number(fields, 0) && is_integer(peek(fields, 1)) ? 2 : 1);
    char *problem = parse_unit(fields, row);
    if (problem)
        return problem;
    row->event = take(fields, event_length(fields));
    /* Other separators inside them show that this one is not the file's. */
    if (!ISALPHA(*row->event) || strpbrk(row->event, strchr(row->event, '=') ? ";|\t" : ",;|\t") ||
        strpbrk(row->unit, ",;|\t"))
        return xasprintf("no event's name follows the value %s", row->value);
    return parse_after_event(fields, row);
}

static char *parse_line(const char *line, uint32_t number, const char *separator,
                        perf_stat_rows *rows)
{
    struct fields fields = {.separator = separator};
    struct perf_stat_row row = {.line = number, .seconds = NAN, .running_ns = NAN, .percent = NAN};
    /* Leading spaces pad a time, unless they are a continuation's separators. */
    const char *first = line + strspn(line, " ");
    const bool is_padded = strncasecmp(first, "summary", strlen("summary")) == 0 ||
                           strspn(first, PERF_STAT_DIGITS ".") > strlen("0.00000000");
    split(&fields, is_padded ? first : line);
    parse_prefix(&fields, &row);
    const bool is_counter = !is_continuation(&fields);
    char *problem = is_counter ? parse_row(&fields, &row) : NULL;
    if (is_counter && !problem)
        ARRAY_PUSH(*rows, row);
    else
        perf_stat_row_free(&row);
    strings_free(&fields.all);
    return problem;
}

struct attempt {
    char *problem;
    uint32_t line;
};

static struct attempt parse_lines(const string_array *lines, const char *separator,
                                  perf_stat_rows *rows)
{
    for (uint32_t i = 0; i < lines->count; i++) {
        char *problem = parse_line(lines->items[i], i + 1, separator, rows);
        if (problem) {
            perf_stat_rows_free(rows);
            return (struct attempt){problem, i + 1};
        }
    }
    return (struct attempt){0};
}

/* The usual ones in the line, and then any other punctuation that events' names do not have. */
static string_array find_separators(const char *line)
{
    string_array found = {0};
    for (const char *usual = "\t;|,"; *usual; usual++)
        if (strchr(line, *usual))
            ARRAY_PUSH(found, xstrndup(usual, 1));
    for (const char *start = line; *start && start < line + SEPARATOR_SEARCH_BYTES; start++) {
        for (size_t length = 1; length <= LONGEST_SEPARATOR && start[length - 1] &&
                                !ISALNUM(start[length - 1]) && !strchr("._-<\"", start[length - 1]);
             length++) {
            bool is_new = true;
            ARRAY_EACH (other, found)
                is_new &= strlen(*other) != length || strncmp(*other, start, length) != 0;
            if (is_new)
                ARRAY_PUSH(found, xstrndup(start, length));
        }
    }
    ARRAY_PUSH(found, xstrdup(","));
    return found;
}

/* The separator is the first that reads every line. Failing that, the one that gets furthest. */
char *perf_stat_csv_parse(const string_array *lines, perf_stat_rows *rows)
{
    const char *first = "";
    ARRAY_EACH (line, *lines)
        first = *first ? first : *line + strspn(*line, " ");
    string_array separators = find_separators(first);
    struct attempt best = {0};
    ARRAY_EACH (separator, separators) {
        const struct attempt attempt = parse_lines(lines, *separator, rows);
        /* With a wrong one, every line can pass for a continuation. */
        const bool is_better = attempt.problem ? attempt.line > best.line : rows->count > 0;
        free(is_better ? best.problem : attempt.problem);
        best = is_better ? attempt : best;
        if (rows->count)
            break;
    }
    strings_free(&separators);
    return perf_stat_at_line(best.line, best.problem);
}
