#include "runtime/counters/perf_stat_reader.h"

#include "runtime/counters/known_events.h"
#include "runtime/counters/perf_stat_row.h"
#include "runtime/support/text_file.h"

#include <math.h>
#include <string.h>

#define RUN_HEADING "# started on"
#define EXCEL_HEADING "sep="
#define TABLE_HEADING "Performance counter stats for"

/* The rows of one event and cgroup. */
struct series {
    const struct perf_stat_row *first;
    struct counter_reading reading;
    double enabled_ns;
    double seconds;                /* of the latest row */
    ARRAY_OF(const char *) places; /* that have had a row at that time */
};

typedef ARRAY_OF(struct series) series_array;

static char *split_lines(const char *text, string_array *lines)
{
    uint32_t runs = 0;
    while (*text) {
        const size_t length = strcspn(text, "\r\n");
        char *line = xstrndup(text, length);
        ARRAY_PUSH(*lines, line);
        text += length + (text[length] != '\0') + (strncmp(text + length, "\r\n", 2) == 0);
        const char *start = line + strspn(line, " \t\"");
        if (strncasecmp(start, RUN_HEADING, strlen(RUN_HEADING)) == 0 && ++runs > 1)
            return xasprintf("line %u: a second run starts here; give each a file of its own",
                             lines->count);
        if (strncmp(start, TABLE_HEADING, strlen(TABLE_HEADING)) == 0)
            return xasprintf("line %u: this is the table for people; write the file with -x, or -j",
                             lines->count);
        if (*start == '#' || strncasecmp(start, EXCEL_HEADING, strlen(EXCEL_HEADING)) == 0 ||
            !start[strspn(start, " \t,;|\"")])
            *line = '\0';
    }
    return NULL;
}

static bool is_json(const string_array *lines)
{
    ARRAY_EACH (line, *lines)
        if (**line)
            return strchr("{[", (*line)[strspn(*line, " \t")]) != NULL;
    return false;
}

static bool accepts(const struct series *series, const struct perf_stat_row *row)
{
    if (strcasecmp(series->first->event, row->event) != 0 ||
        !perf_stat_is_same(series->first->cgroup, row->cgroup))
        return false;
    if (perf_stat_is_same_time(series->seconds, row->seconds))
        ARRAY_EACH (place, series->places)
            if (perf_stat_is_same(*place, row->place))
                return false;
    return true;
}

static struct series *series_for(series_array *all, const struct perf_stat_row *row)
{
    ARRAY_EACH (series, *all)
        if (accepts(series, row))
            return series;
    ARRAY_PUSH(*all, (struct series){.first = row, .seconds = row->seconds});
    return &all->items[all->count - 1];
}

static bool is_clock(const struct perf_stat_row *row)
{
    struct counter_spec spec;
    return known_events_find(row->event, PROCESSOR_OTHER, &spec) && counter_spec_is_clock(&spec);
}

/* Nanoseconds in the row's unit, or 0 if it is not a time. */
static double time_scale(const struct perf_stat_row *row)
{
    static const struct {
        const char *unit;
        double ns;
    } units[] = {{"msec", 1e6}, {"ms", 1e6}, {"usec", 1e3}, {"us", 1e3}, {"nsec", 1}, {"ns", 1}};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strcasecmp(row->unit, units[i].unit) == 0)
            return units[i].ns;
    if (*row->unit || !is_clock(row))
        return 0;
    /* With no unit, old versions mean milliseconds and new ones nanoseconds. A clock is about
     * equal to its own run time. */
    if (row->running_ns > 0)
        return perf_stat_number(row->value) * 1000 > row->running_ns ? 1 : 1e6;
    return strpbrk(row->value, ".,") ? 1e6 : 1;
}

static char *check_value(const struct perf_stat_row *row)
{
    if (perf_stat_status(row->value))
        return NULL;
    if (isnan(perf_stat_number(row->value)))
        return perf_stat_mismatch(row->value, "a counter's value");
    if (is_clock(row) && time_scale(row) == 0)
        return perf_stat_mismatch(row->unit, "a unit of time");
    /* perf itself writes two decimals or six. */
    const char *mark = strpbrk(row->value, ".,");
    if (mark && strlen(mark + 1) == 3 && mark - row->value <= 3 && *row->value != '0' &&
        (*mark == ',' || !(*row->unit || time_scale(row) > 0)))
        return xasprintf("it is ambiguous: %s can have decimals or a thousands "
                         "separator; write it without one",
                         row->value);
    return NULL;
}

static void add_row(struct series *series, const struct perf_stat_row *row)
{
    struct counter_reading *reading = &series->reading;
    if (!perf_stat_is_same_time(series->seconds, row->seconds))
        series->places.count = 0;
    if (isnan(row->seconds) && !isnan(series->seconds)) {
        /* A summary, which has the intervals in it. */
        *reading = (struct counter_reading){0};
        series->enabled_ns = 0;
    }
    series->seconds = row->seconds;
    ARRAY_PUSH(series->places, row->place);
    const enum counter_reason status = perf_stat_status(row->value);
    if (status) {
        reading->reason = reading->source ? COUNTER_COUNTED : status;
        return;
    }
    const double scale = time_scale(row);
    reading->reason = COUNTER_COUNTED;
    reading->source = COUNTER_SOURCE_FILE;
    const double value =
        scale > 0 ? round(perf_stat_number(row->value) * scale) : perf_stat_number(row->value);
    reading->value += value;
    reading->error = hypot(reading->error, value * fmax(row->error_percent, 0) / 100);
    if (row->running_ns > 0 && row->percent >= 0) {
        reading->running_ns += row->running_ns;
        reading->is_scaled |= row->percent < 100;
        series->enabled_ns += row->running_ns * 100 / fmin(100, fmax(row->percent, 0.01));
    }
}

static const char *keep(struct perf_stat_file *file, const char *text)
{
    ARRAY_PUSH(file->strings, name_printable(text));
    return file->strings.items[file->strings.count - 1];
}

static void add_reading(struct perf_stat_file *file, const struct series *series)
{
    const struct perf_stat_row *row = series->first;
    struct counter_reading reading = series->reading;
    uint8_t modes = COUNTER_BOTH_MODES;
    known_events_split_modes(row->event, &modes);
    reading.modes = modes;
    reading.name = keep(file, row->event);
    reading.unit = time_scale(row) > 0 ? "ns" : keep(file, row->unit);
    reading.cgroup = row->cgroup ? keep(file, row->cgroup) : NULL;
    reading.value = reading.reason ? NAN : reading.value;
    reading.running_share = reading.is_scaled ? reading.running_ns / series->enabled_ns : 1;
    ARRAY_PUSH(file->readings, reading);
    if (strncasecmp(row->event, "duration_time", strlen("duration_time")) == 0 &&
        isnan(file->elapsed_ns))
        file->elapsed_ns = reading.value;
}

static char *check_rows(const perf_stat_rows *rows)
{
    char *problem = rows->count ? NULL : xstrdup("it has no counters");
    for (uint32_t i = 0; !problem && i < rows->count; i++)
        problem = perf_stat_at_line(rows->items[i].line, check_value(&rows->items[i]));
    return problem;
}

static void add_rows(struct perf_stat_file *file, perf_stat_rows *rows)
{
    series_array all = {0};
    perf_stat_rows_rename(rows);
    ARRAY_EACH (row, *rows) {
        add_row(series_for(&all, row), row);
        file->elapsed_ns = fmax(file->elapsed_ns, row->seconds * 1e9);
    }
    ARRAY_EACH (series, all) {
        add_reading(file, series);
        free(series->places.items);
    }
    free(all.items);
}

char *perf_stat_parse(struct perf_stat_file *file, const char *text)
{
    *file = (struct perf_stat_file){.elapsed_ns = NAN};
    string_array lines = {0};
    perf_stat_rows rows = {0};
    char *problem = split_lines(text, &lines);
    if (!problem)
        problem = (is_json(&lines) ? perf_stat_json_parse : perf_stat_csv_parse)(&lines, &rows);
    if (!problem)
        problem = check_rows(&rows);
    if (!problem)
        add_rows(file, &rows);
    perf_stat_rows_free(&rows);
    strings_free(&lines);
    return problem;
}

char *perf_stat_read(struct perf_stat_file *file, const char *path)
{
    *file = (struct perf_stat_file){.elapsed_ns = NAN};
    char *text = NULL;
    const char *failure = text_file_read(path, &text);
    char *cause = failure ? xstrdup(failure) : perf_stat_parse(file, text);
    free(text);
    return cause ? reconcat(cause, "cannot read ", path, ": ", cause, NULL) : NULL;
}

void perf_stat_free(struct perf_stat_file *file)
{
    free(file->readings.items);
    strings_free(&file->strings);
    *file = (struct perf_stat_file){.elapsed_ns = NAN};
}
