/* The figures of the page's transactions, in the order in which the JSON report has them. */
#include "runtime/reports/formats/html/page_data.h"
#include "runtime/reports/views/counters.h"
#include "runtime/reports/views/slowest_text.h"

static json_object *line_row(const struct profile *profile, const struct transaction_line *line,
                             uint32_t index)
{
    json_object *row = json_object_new_object();
    const struct page_cells cells = page_begin_cells(row);
    const double share = line_share(line).value;
    page_add_cell(cells, json_number(share), units_percent(share));
    page_add_cell(cells, json_object_new_uint64(line->durations->count),
                  units_count(line->durations->count));
    for (enum statistic statistic = 0; statistic < STATISTICS; statistic++) {
        const struct figure ns = series_statistic(line_durations(line), statistic);
        page_add_cell(cells, json_tenths(ns.value), units_marked_time(ns));
    }
    page_put_durations(row, line_durations(line), index, false);
    if (line_durations(line).mark == MARK_ESTIMATE)
        json_put(row, "remark", json_text("estimated from a random pick"));
    const struct profile_segment *segment = line->segment;
    if (segment)
        json_put(row, "counters_text",
                 page_own_text(counters_describe(profile->counts, &segment->counters, true,
                                                 transaction_counted_ns(segment))));
    return row;
}

static json_object *slow_row(const struct slow_transaction *slow)
{
    const struct transaction_instance *instance = slow->instance;
    const double times[] = {instance->ns, slow_transaction_median_ns(slow), instance->at_ns};
    json_object *row = json_object_new_object();
    const struct page_cells cells = page_begin_cells(row);
    for (size_t i = 0; i < COUNT_OF(times); i++)
        page_add_cell(cells, json_tenths(times[i]), units_time(times[i]));
    json_put(row, "key_text", instance->has_key ? page_text(slowest_number(instance->key)) : NULL);
    json_object *segments = json_object_new_array();
    json_object *medians = json_object_new_array();
    for (uint32_t i = 0; i + 1 < slow->route->point_count; i++) {
        json_object_array_add(segments, page_time(instance->steps[i + 1].ns));
        json_object_array_add(medians, page_time(slow_transaction_median_segment_ns(slow, i)));
    }
    json_put(row, "segment_texts", segments);
    json_put(row, "median_texts", medians);
    return row;
}

void page_write_transactions(FILE *out, const struct profile *profile)
{
    struct json_list list = json_begin_list(out, "transaction_lines");
    const line_array lines = transaction_lines_of(profile);
    for (uint32_t i = 0; i < lines.count; i++)
        json_write_row(&list, line_row(profile, &lines.items[i], i));
    free(lines.items);
    json_end_list(&list);
    list = json_begin_list(out, "slow_transactions");
    ARRAY_EACH (transaction, profile->transactions) {
        const slow_transaction_array slowest = transaction_lines_slowest(
            *transaction, (*transaction)->overall, profile->slowest_count);
        ARRAY_EACH (slow, slowest)
            json_write_row(&list, slow_row(slow));
        free(slowest.items);
    }
    json_end_list(&list);
}
