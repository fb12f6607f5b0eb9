/* One table. Samples, counters and transactions add columns or rows only if the run has them. */
#include "runtime/reports/formats/formats.h"
#include "runtime/reports/views/counters.h"
#include "runtime/reports/views/samples.h"
#include "runtime/reports/views/transactions.h"

#include <math.h>

struct further_columns {
    const char *kind;
    const reading_array *counters;
    const struct transaction_line *line;
    const char *route_name;
};

static void add_further_columns(struct rows *rows, const struct profile *profile,
                                struct further_columns columns)
{
    if (profile->counts || profile->transactions.count)
        rows_add(rows, &(struct field){"kind", FIELD_TEXT, .text = columns.kind}, 1);
    if (profile->transactions.count)
        transactions_add_columns(rows, columns.line, columns.route_name);
    counters_add_columns(rows, profile->counts, columns.counters);
}

static void add_program(struct rows *rows, const struct profile *profile)
{
    rows_add_function(rows, NULL);
    ARRAY_EACH (field, rows->fields)
        field->type = FIELD_UNKNOWN;
    add_further_columns(rows, profile,
                        (struct further_columns){"program", .counters = &profile->counts->program});
    rows_end_row(rows);
}

/* In a function's columns, so that one pass is one call. */
static void add_transaction_line(struct rows *rows, const struct profile *profile,
                                 const struct transaction_line *line)
{
    const struct distribution *durations = line->durations;
    rows_add_function(rows, &(struct profile_function){
                                .name = line->transaction->name,
                                .module = &(struct profile_module){0},
                                .calls = durations->count,
                                .timed = durations->count,
                                .total_ns = durations->count ? (double)durations->sum : NAN,
                                .self_ns = NAN,
                                .off_cpu_ns = NAN,
                                .unfinished = line->route ? 0 : line->category->never_ended,
                                .is_estimated = line->is_estimated,
                                .is_total_estimated = line->is_estimated,
                                .durations = *durations});
    char *route_name = transaction_route_name(line->transaction, line->route);
    add_further_columns(rows, profile,
                        (struct further_columns){line->kind,
                                                 line->segment ? &line->segment->counters : NULL,
                                                 line, route_name});
    rows_end_row(rows);
    free(route_name);
}

char *report_write_csv(FILE *out, const struct profile *profile)
{
    struct rows rows = rows_begin_csv(out);
    rows_add_function(&rows, NULL);
    samples_add_columns(&rows, profile, NULL);
    add_further_columns(&rows, profile, (struct further_columns){0});
    rows_end_header(&rows);
    ARRAY_EACH (function, profile->called) {
        rows_add_function(&rows, *function);
        samples_add_columns(&rows, profile, *function);
        add_further_columns(
            &rows, profile,
            (struct further_columns){"function", .counters = &(*function)->counters});
        rows_end_row(&rows);
    }
    line_array lines = transaction_lines_of(profile);
    ARRAY_EACH (line, lines)
        add_transaction_line(&rows, profile, line);
    free(lines.items);
    if (profile->counts)
        add_program(&rows, profile);
    rows_end(&rows);
    return NULL;
}
