#include "runtime/reports/writing/perf_stat_writer.h"

#include "runtime/model/profile_figures.h"
#include "runtime/reports/writing/units.h"

#include <math.h>
#include <string.h>

enum {
    VALUE_COLUMNS = 18,
    UNIT_COLUMNS = 4,
    LEAST_NAME_COLUMNS = 24,
    SOURCE_COLUMNS = 10,
};

static const char *unit_of(const struct counter_reading *reading)
{
    return counter_reading_is_time(reading) ? "msec" : reading->unit;
}

static struct short_text value_of(const struct counter_reading *reading, bool is_for_people)
{
    struct short_text out = {""};
    const char *mark = is_for_people ? units_sign(reading_total(reading).mark) : "";
    if (reading->reason)
        snprintf(out.text, sizeof out.text, "%s", counter_reason_status(reading->reason));
    else if (*reading->unit)
        snprintf(out.text, sizeof out.text, "%s%.2f", mark,
                 reading->value / (counter_reading_is_time(reading) ? 1e6 : 1));
    else if (is_for_people && reading->value < 1e19)
        snprintf(out.text, sizeof out.text, "%s%.30s", mark,
                 units_count((uint64_t)reading->value).text);
    else
        snprintf(out.text, sizeof out.text, "%s%.0f", mark, reading->value);
    return out;
}

/* perf marks the same fallback in the same way. */
static const char *suffix_of(const struct counter_reading *reading)
{
    return reading->is_user_only ? ":u" : "";
}

static bool belongs_to(const struct metric *metric, const struct counter_reading *reading)
{
    return metric->subject == reading && !*metric->reason;
}

void perf_stat_write_csv(FILE *out, const reading_array *readings, const metric_array *metrics,
                         const char *separator, const char *cgroup)
{
    ARRAY_EACH (reading, *readings) {
        fprintf(out, "%s%s%s%s%s%s%s", value_of(reading, false).text, separator, unit_of(reading),
                separator, reading->name, suffix_of(reading), separator);
        if (cgroup)
            fprintf(out, "%s%s", cgroup, separator);
        fprintf(out, "%.0f%s%.2f%s", reading->running_ns, separator,
                floor(reading->running_share * 1e4) / 100, separator);
        uint32_t written = 0;
        ARRAY_EACH (metric, *metrics) {
            if (!belongs_to(metric, reading) || (written && cgroup))
                continue;
            for (int i = 0; written && i < 5; i++)
                fputs(separator, out);
            fprintf(out, "%.3f%s%s\n", metric->value, separator, metric->unit);
            written++;
        }
        if (!written)
            fprintf(out, "%s\n", separator);
    }
}

void perf_stat_write_table(FILE *out, const reading_array *readings, const metric_array *metrics)
{
    int name_columns = LEAST_NAME_COLUMNS;
    ARRAY_EACH (reading, *readings)
        name_columns = (int)fmax(name_columns, (double)(strlen(reading->name) + strlen(":u")));
    ARRAY_EACH (reading, *readings) {
        int column = fprintf(out, "%*s %-*s %s%s", VALUE_COLUMNS, value_of(reading, true).text,
                             UNIT_COLUMNS, unit_of(reading), reading->name, suffix_of(reading));
        const int source_column = VALUE_COLUMNS + UNIT_COLUMNS + name_columns + 3;
        if (reading->source)
            column += fprintf(out, "%*s%s", source_column - column, "",
                              counter_source_name(reading->source));
        ARRAY_EACH (metric, *metrics) {
            if (!belongs_to(metric, reading))
                continue;
            struct short_text number;
            snprintf(number.text, sizeof number.text, "%s%.3f",
                     units_sign(metric_figure(metric).mark), metric->value);
            fprintf(out, "%*s # %9s %s\n", source_column + SOURCE_COLUMNS - column, "", number.text,
                    metric->unit);
            column = 0;
        }
        if (column)
            fputc('\n', out);
    }
}

static void write_reading_notes(FILE *out, const reading_array *readings, const char *prefix)
{
    string_array notes = {0};
    ARRAY_EACH (reading, *readings)
        ARRAY_PUSH(notes, counter_reading_note(reading));
    for (uint32_t i = 0; i < notes.count; i++) {
        if (!notes.items[i])
            continue;
        fprintf(out, "%s%s", prefix, readings->items[i].name);
        for (uint32_t other = i + 1; other < notes.count; other++) {
            if (!notes.items[other] || strcmp(notes.items[other], notes.items[i]) != 0)
                continue;
            fprintf(out, ", %s", readings->items[other].name);
            free(notes.items[other]);
            notes.items[other] = NULL;
        }
        fprintf(out, ": %s\n", notes.items[i]);
    }
    strings_free(&notes);
}

void perf_stat_write_notes(FILE *out, const reading_array *readings, const metric_array *metrics,
                           const char *prefix)
{
    write_reading_notes(out, readings, prefix);
    ARRAY_EACH (metric, *metrics)
        if (*metric->reason)
            fprintf(out, "%sno %s: %s\n", prefix, metric->name, metric->reason);
}
