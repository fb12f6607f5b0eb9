/* The figures of the page's counters, in the order in which the JSON report has them. */
#include "runtime/reports/formats/html/page_data.h"
#include "runtime/reports/views/counters.h"

static void add_amount(struct page_cells cells, const struct counter_reading *reading,
                       struct figure amount)
{
    page_add_cell(cells, json_number(amount.value), counters_amount(reading, amount));
}

static json_object *readings_row(const reading_array *readings)
{
    json_object *row = json_object_new_object();
    const struct page_cells cells = page_begin_cells(row);
    ARRAY_EACH (reading, *readings)
        add_amount(cells, reading, reading_total(reading));
    return row;
}

void page_write_counters(FILE *out, const struct profile *profile)
{
    const struct profile_counts *counts = profile->counts;
    if (!counts)
        return;
    json_write_member(out, "program_counters", readings_row(&counts->program));
    struct json_list list = json_begin_list(out, "metrics");
    const metric_array metrics = counts_program_metrics(counts);
    ARRAY_EACH (metric, metrics)
        json_write_row(&list, page_text(units_marked_amount(metric_figure(metric))));
    free(metrics.items);
    json_end_list(&list);
    list = json_begin_list(out, "thread_counters");
    ARRAY_EACH (thread, counts->threads)
        json_write_row(&list, readings_row(&thread->counters));
    json_end_list(&list);
}

static json_object *counter_row(const struct profile_function *function, uint32_t index)
{
    const struct counter_reading *total = &function->counters.items[index];
    json_object *row = json_object_new_object();
    json_put(row, "name", json_text(total->name));
    const struct page_cells cells = page_begin_cells(row);
    add_amount(cells, total, reading_total(total));
    for (enum statistic statistic = 0; statistic < STATISTICS; statistic++)
        add_amount(cells, total, series_statistic(function_counts(function, index), statistic));
    return row;
}

void page_put_function_counters(json_object *row, const struct profile *profile,
                                const struct profile_function *function)
{
    if (!function->counters.count)
        return;
    json_put(row, "counted",
             page_own_text(counters_describe(profile->counts, &function->counters, false,
                                             function->total_ns)));
    json_object *rows = json_object_new_array();
    for (uint32_t i = 0; i < function->counters.count; i++)
        if (!function->counters.items[i].reason)
            json_object_array_add(rows, counter_row(function, i));
    json_put(row, "counters", rows);
}
