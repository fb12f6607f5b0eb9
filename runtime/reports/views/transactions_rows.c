/* Transactions as JSON and CSV. */
#include "runtime/reports/views/counters.h"
#include "runtime/reports/views/transactions.h"
#include "runtime/reports/views/view.h"

#include <math.h>

enum {
    STATISTICS_FIELDS = 3 + DISTRIBUTION_FIELDS
};

struct statistics_fields {
    struct field all[STATISTICS_FIELDS];
};

static struct statistics_fields statistics_of(const struct distribution *durations,
                                              bool is_estimated)
{
    struct statistics_fields fields = {{
        {"count", FIELD_COUNT, .count = durations->count},
        {"total_ns", FIELD_NS, .ns = durations->count ? (double)durations->sum : NAN},
        [STATISTICS_FIELDS - 1] = {"estimated", FIELD_FLAG, .count = is_estimated},
    }};
    memcpy(fields.all + 2, fields_of_distribution(durations).all,
           sizeof(struct distribution_fields));
    return fields;
}

static json_object *points_of(const struct profile_transaction *transaction,
                              const struct profile_route *route)
{
    json_object *points = json_object_new_array();
    for (uint32_t i = 0; i < route->point_count; i++)
        json_object_array_add(points, json_text(transaction_step_label(transaction, route, i)));
    return points;
}

static json_object *begin_segment(const struct profile_transaction *transaction,
                                  const struct profile_route *route, uint32_t index)
{
    json_object *row = json_object_new_object();
    json_put(row, "from", json_text(transaction_step_label(transaction, route, index)));
    json_put(row, "to", json_text(transaction_step_label(transaction, route, index + 1)));
    return row;
}

static json_object *route_row(const struct profile *profile,
                              const struct profile_transaction *transaction,
                              const struct profile_route *route)
{
    json_object *segments = json_object_new_array();
    for (uint32_t i = 0; i + 1 < route->point_count; i++) {
        const struct profile_segment *segment = &route->segments[i];
        json_object *row = begin_segment(transaction, route, i);
        json_put_fields(row, statistics_of(&segment->durations, segment->is_estimated).all,
                        STATISTICS_FIELDS);
        counters_put(row, profile->counts, &segment->counters, transaction_counted_ns(segment));
        if (segment->counters.count)
            json_put(row, "counted", json_object_new_uint64(segment->counters.items->parts));
        json_object_array_add(segments, row);
    }
    json_object *row = json_object_new_object();
    json_put(row, "points", points_of(transaction, route));
    json_put(row, "cut", json_object_new_boolean(route->is_cut));
    json_put_fields(row, statistics_of(&route->durations, route->is_estimated).all,
                    STATISTICS_FIELDS);
    json_put(row, "segments", segments);
    return row;
}

static json_object *slow_row(const struct profile_transaction *transaction,
                             const struct slow_transaction *slow)
{
    const struct transaction_instance *instance = slow->instance;
    json_object *segments = json_object_new_array();
    for (uint32_t i = 0; i + 1 < slow->route->point_count; i++) {
        json_object *row = begin_segment(transaction, slow->route, i);
        json_put(row, "ns", json_tenths(instance->steps[i + 1].ns));
        json_put(row, "median_ns", json_tenths(slow_transaction_median_segment_ns(slow, i)));
        json_put(row, "from_tid", json_object_new_int(instance->steps[i].tid));
        json_put(row, "to_tid", json_object_new_int(instance->steps[i + 1].tid));
        json_object_array_add(segments, row);
    }
    json_object *row = json_object_new_object();
    json_put(row, "ns", json_tenths(instance->ns));
    json_put(row, "median_ns", json_tenths(slow_transaction_median_ns(slow)));
    json_put(row, "at_ns", json_tenths(instance->at_ns));
    json_put(row, "pid", json_object_new_int(instance->pid));
    json_put(row, "tid", json_object_new_int(instance->steps->tid));
    json_put(row, "key", instance->has_key ? json_object_new_int64(instance->key) : NULL);
    json_put(row, "category", json_text(slow->category->name));
    json_put(row, "points", points_of(transaction, slow->route));
    json_put(row, "worst_segment", json_object_new_uint64(slow_transaction_worst_segment(slow)));
    json_put(row, "segments", segments);
    return row;
}

static void put_category(json_object *row, const struct profile *profile,
                         const struct profile_transaction *transaction,
                         const struct profile_category *category)
{
    json_put_fields(row, statistics_of(&category->durations, category->is_estimated).all,
                    STATISTICS_FIELDS);
    json_put(row, "incomplete",
             json_object_new_uint64(category->never_ended + category->never_began));
    json_put(row, "never_ended", json_object_new_uint64(category->never_ended));
    json_put(row, "never_began", json_object_new_uint64(category->never_began));
    json_object *list = json_object_new_array();
    ARRAY_EACH (route, category->routes)
        json_object_array_add(list, route_row(profile, transaction, *route));
    json_put(row, "routes", list);
    list = json_object_new_array();
    slow_transaction_array slowest =
        transaction_lines_slowest(transaction, category, profile->slowest_count);
    ARRAY_EACH (slow, slowest)
        json_object_array_add(list, slow_row(transaction, slow));
    free(slowest.items);
    json_put(row, "slowest", list);
}

static json_object *total_row(const struct profile *profile,
                              const struct profile_transaction *transaction)
{
    json_object *points = json_object_new_array();
    ARRAY_EACH (point, transaction->points) {
        const struct field fields[] = {{"name", FIELD_TEXT, .text = point->label},
                                       {"placed", FIELD_FLAG, .count = point->is_placed},
                                       {"reason", FIELD_TEXT, .text = point->problem}};
        json_object *row = json_object_new_object();
        json_put_fields(row, fields, COUNT_OF(fields));
        json_object_array_add(points, row);
    }
    json_object *row = json_object_new_object();
    json_put(row, "name", json_text(transaction->name));
    json_put(row, "points", points);
    json_put(row, "categories", json_object_new_uint64(transaction->categories.count));
    json_put(row, "stray_points", json_object_new_uint64(transaction->stray_points));
    put_category(row, profile, transaction, transaction->overall);
    return row;
}

void transactions_write_json(FILE *out, const struct profile *profile)
{
    struct json_list list = json_begin_list(out, "transactions");
    ARRAY_EACH (transaction, profile->transactions) {
        ARRAY_EACH (category, (*transaction)->categories) {
            json_object *row = json_object_new_object();
            json_put(row, "name", json_text((*transaction)->name));
            json_put(row, "category", json_text((*category)->name));
            put_category(row, profile, *transaction, *category);
            json_write_row(&list, row);
        }
    }
    json_end_list(&list);
    list = json_begin_list(out, "transaction_totals");
    ARRAY_EACH (transaction, profile->transactions)
        json_write_row(&list, total_row(profile, *transaction));
    json_end_list(&list);
}

void transactions_add_columns(struct rows *rows, const struct transaction_line *line,
                              const char *route_name)
{
    const struct profile_category *whole = line && !line->route ? line->category : NULL;
    const struct field fields[] = {
        {"category", FIELD_TEXT, .text = line ? line->category->name : NULL},
        {"route", FIELD_TEXT, .text = route_name},
        {"from", FIELD_TEXT, .text = line ? line->from : NULL},
        {"to", FIELD_TEXT, .text = line ? line->to : NULL},
        field_if_known("incomplete",
                       whole ? (int64_t)(whole->never_ended + whole->never_began) : -1)};
    rows_add(rows, fields, COUNT_OF(fields));
}

static void add_fields(struct rows *rows, const struct profile *profile,
                       const struct transaction_line *line, const char *route_name)
{
    static const struct distribution none;
    const struct field head[] = {
        {"kind", FIELD_TEXT, .text = line ? line->kind : NULL},
        {"name", FIELD_TEXT, .text = line ? line->transaction->name : NULL}};
    rows_add(rows, head, COUNT_OF(head));
    transactions_add_columns(rows, line, route_name);
    rows_add(rows, statistics_of(line ? line->durations : &none, line && line->is_estimated).all,
             STATISTICS_FIELDS);
    const reading_array *counters = line && line->segment ? &line->segment->counters : NULL;
    const struct field counted = field_if_known(
        "counted", counters && counters->count ? (int64_t)counters->items->parts : -1);
    if (profile->counts)
        rows_add(rows, &counted, 1);
    counters_add_columns(rows, profile->counts, counters);
}

void view_transactions_rows(struct rows *rows, struct profile *profile,
                            __attribute__((unused)) const struct listing *listing)
{
    add_fields(rows, profile, NULL, NULL);
    rows_end_header(rows);
    line_array lines = transaction_lines_of(profile);
    ARRAY_EACH (line, lines) {
        char *route_name = transaction_route_name(line->transaction, line->route);
        add_fields(rows, profile, line, route_name);
        rows_end_row(rows);
        free(route_name);
    }
    free(lines.items);
}
