#include "runtime/model/profile_figures.h"
#include "runtime/reports/views/counters.h"
#include "runtime/reports/views/view.h"
#include "runtime/reports/writing/grid.h"
#include "runtime/reports/writing/perf_stat_writer.h"
#include "runtime/reports/writing/table.h"

#include <math.h>

enum {
    BRIEF_ROWS = 15,
    BRIEF_PRIORITY = 5,
    LISTED_THREADS = 20,
};

struct short_text counters_amount(const struct counter_reading *reading, struct figure amount)
{
    return counter_reading_is_time(reading) ? units_marked_time(amount)
                                            : units_marked_amount(amount);
}

static char *add_item(char *list, const char *amount, const char *unit)
{
    return reconcat(list, list ? list : "", list ? ", " : "", amount, " ", unit, NULL);
}

static char *add_metrics(char *list, metric_array metrics)
{
    ARRAY_EACH (metric, metrics)
        if (!*metric->reason)
            list = add_item(list, units_marked_amount(metric_figure(metric)).text, metric->unit);
    free(metrics.items);
    return list;
}

char *counters_describe(const struct profile_counts *counts, const reading_array *readings,
                        bool is_mean, double elapsed_ns)
{
    char *list = NULL;
    ARRAY_EACH (reading, *readings)
        if (reading->reason == COUNTER_TOOK_TURNS)
            list = add_item(list, counter_reason_status(reading->reason), reading->name);
        else if (!reading->reason)
            list = add_item(
                list,
                counters_amount(reading, is_mean ? reading_mean(reading) : reading_total(reading))
                    .text,
                reading->name);
    return list ? add_metrics(list, counts_metrics(counts, readings, elapsed_ns)) : NULL;
}

static void write_program(FILE *out, const struct profile *profile)
{
    const struct profile_counts *counts = profile->counts;
    metric_array metrics = counts_program_metrics(counts);
    fprintf(out, "Counters of the %s%s:\n", profile->is_of_one_thread ? "thread" : "program",
            isnan(profile->reset_at_ns) ? "" : ", since the start and not since the reset");
    perf_stat_write_table(out, &counts->program, &metrics);
    perf_stat_write_notes(out, &counts->program, &metrics, "  ");
    free(metrics.items);
}

static char *describe_thread(const struct profile *profile, const struct counted_thread *thread)
{
    return view_thread_name(profile, &(struct profile_part){.process = {thread->pid, NO_RANK},
                                                            .tid = thread->tid,
                                                            .threads = thread->threads,
                                                            .name = thread->name});
}

static void write_threads(FILE *out, const struct profile *profile, uint32_t top)
{
    const struct profile_counts *counts = profile->counts;
    struct short_text titles[COUNTER_LIMIT];
    struct grid_column columns[COUNTER_LIMIT];
    for (uint32_t i = 0; i < counts->list.count; i++) {
        snprintf(titles[i].text, sizeof titles->text, "%.31s", counts->list.specs[i].name);
        columns[i] = (struct grid_column){titles[i].text, i + 1, .is_optional = true};
    }
    struct grid grid = {
        .columns = columns, .column_count = counts->list.count, .name_title = "THREAD"};
    const uint32_t shown = counts->threads.count < top ? counts->threads.count : top;
    bool has_bounds = false;
    for (uint32_t row = 0; row < shown; row++) {
        const struct counted_thread *thread = &counts->threads.items[row];
        struct short_text cells[COUNTER_LIMIT];
        ARRAY_EACH (reading, thread->counters) {
            cells[reading - thread->counters.items] =
                counters_amount(reading, reading_total(reading));
            has_bounds |= reading_total(reading).mark == MARK_LOWER_BOUND;
        }
        grid_add_row(&grid, cells, describe_thread(profile, thread), NULL);
    }
    fputc('\n', out);
    grid_write(out, &grid);
    if (shown < counts->threads.count)
        table_write_note(out, "and %s more, which --view counters shows",
                         units_count(counts->threads.count - shown).text);
    if (has_bounds)
        table_write_note(out, "> at least: a thread that did not end is counted up to its last "
                              "timed call.");
}

static void add_function_row(struct grid *grid, const struct profile_function *function,
                             uint32_t index)
{
    const struct counter_reading *total = &function->counters.items[index];
    const struct series calls = function_counts(function, index);
    const struct short_text cells[] = {
        counters_amount(total, reading_total(total)),
        counters_amount(total, series_statistic(calls, STATISTIC_MEAN)),
        counters_amount(total, series_statistic(calls, STATISTIC_MIN)),
        counters_amount(total, series_statistic(calls, STATISTIC_P50)),
        counters_amount(total, series_statistic(calls, STATISTIC_P90)),
        counters_amount(total, series_statistic(calls, STATISTIC_P99)),
        counters_amount(total, series_statistic(calls, STATISTIC_MAX))};
    grid_add_row(grid, cells, concat(total->name, " in ", function->name, NULL), NULL);
}

static void note_missed_calls(string_array *notes, const struct profile_function *function)
{
    for (uint32_t i = 0; i < function->counts_per_call.count && i < function->counters.count; i++) {
        const struct counter_reading *total = &function->counters.items[i];
        const uint64_t counted = function->counts_per_call.items[i].count;
        if (counted < total->parts && (!total->reason || total->reason == COUNTER_TOOK_TURNS))
            ARRAY_PUSH(*notes, xasprintf("%s: %s was on a counter throughout %s of %s calls",
                                         function->name, total->name, units_count(counted).text,
                                         units_count(total->parts).text));
    }
}

/* A reason that holds for the whole program has been given with the program's counters. */
static void note_own_reasons(string_array *notes, const struct profile_function *function,
                             const reading_array *program)
{
    for (uint32_t i = 0; i < function->counters.count && i < program->count; i++) {
        const struct counter_reading *total = &function->counters.items[i];
        if (total->reason && total->reason != program->items[i].reason &&
            total->reason != COUNTER_TOOK_TURNS && total->reason != COUNTER_NO_SPAN)
            ARRAY_PUSH(*notes, xasprintf("%s: %s is %s: %s", function->name, total->name,
                                         counter_reason_status(total->reason),
                                         counter_reason_text(total->reason)));
    }
}

static void write_functions(FILE *out, const struct profile *profile, bool is_brief)
{
    static const struct grid_column columns[] = {
        {"TOTAL", 0, false}, {"MEAN", 1, false}, {"MIN", 6, false}, {"P50", 4, false},
        {"P90", 5, false},   {"P99", 3, false},  {"MAX", 2, false}};
    struct grid grid = {.columns = columns,
                        .column_count = COUNT_OF(columns),
                        .name_title = "COUNTER, IN ALL AND FOR ONE CALL",
                        .least_name_width = 32,
                        .brief_priority = is_brief ? BRIEF_PRIORITY : 0};
    string_array notes = {0};
    ARRAY_EACH (item, profile->called) {
        const struct profile_function *function = *item;
        if (!function->counters.count || (is_brief && grid.rows.count >= BRIEF_ROWS))
            continue;
        for (uint32_t i = 0; i < function->counters.count; i++)
            if (!function->counters.items[i].reason)
                add_function_row(&grid, function, i);
        note_missed_calls(&notes, function);
        note_own_reasons(&notes, function, &profile->counts->program);
        char *metrics = add_metrics(
            NULL, counts_metrics(profile->counts, &function->counters, function->total_ns));
        if (metrics)
            ARRAY_PUSH(notes, reconcat(metrics, function->name, ": ", metrics, NULL));
        else if (!function->counts_per_call.count)
            ARRAY_PUSH(notes, concat(function->name, ": ", counter_reason_status(COUNTER_NO_SPAN),
                                     ": ", counter_reason_text(COUNTER_NO_SPAN), NULL));
    }
    if (grid.rows.count) {
        fputc('\n', out);
        grid_write(out, &grid);
    }
    ARRAY_EACH (note, notes)
        table_write_note(out, "%s", *note);
    strings_free(&notes);
}

static void write_all(FILE *out, const struct profile *profile, uint32_t threads, bool is_brief)
{
    write_program(out, profile);
    if (threads && profile->counts->threads.count > 1)
        write_threads(out, profile, threads);
    write_functions(out, profile, is_brief);
}

void counters_write_section(FILE *out, const struct profile *profile, bool is_brief)
{
    if (!profile->counts)
        return;
    write_all(out, profile, is_brief ? 0 : LISTED_THREADS, is_brief);
    fputc('\n', out);
}

void view_counters_text(FILE *out, struct profile *profile, const struct listing *listing)
{
    listing_apply(listing, &profile->called);
    if (profile->counts)
        write_all(out, profile, LISTING_ALL, false);
    else
        table_write_note(out, "No counters were recorded: name some in PROBE_COUNTERS.");
}
