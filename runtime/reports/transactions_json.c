#include "runtime/reports/transactions_json.h"

#include <math.h>

static void put_statistics(json_object *row, const struct distribution *durations)
{
    json_put(row, "count", json_object_new_uint64(durations->count));
    json_put(row, "total_ns", json_tenths(durations->count ? (double)durations->sum : NAN));
    json_put_fields(row, fields_of_distribution(durations).all, DISTRIBUTION_FIELDS);
}

static json_object *route_row(const struct profile_transaction *transaction,
                              const struct profile_route *route)
{
    json_object *points = json_object_new_array();
    json_object *segments = json_object_new_array();
    const struct profile_point *all = transaction->points.items;
    for (uint32_t i = 0; i < route->point_count; i++) {
        json_object_array_add(points, json_text(all[route->points[i]].label));
        if (i == 0)
            continue;
        json_object *segment = json_object_new_object();
        json_put(segment, "from", json_text(all[route->points[i - 1]].label));
        json_put(segment, "to", json_text(all[route->points[i]].label));
        put_statistics(segment, &route->segments[i - 1].durations);
        json_object_array_add(segments, segment);
    }
    json_object *row = json_object_new_object();
    json_put(row, "points", points);
    json_put(row, "cut", json_object_new_boolean(route->is_cut));
    put_statistics(row, &route->durations);
    json_put(row, "segments", segments);
    return row;
}

static json_object *category_row(const struct profile_transaction *transaction,
                                 const struct profile_category *category)
{
    json_object *row = json_object_new_object();
    json_put(row, "name", json_text(transaction->name));
    json_put(row, "category", json_text(category->name));
    put_statistics(row, &category->durations);
    json_put(row, "incomplete",
             json_object_new_uint64(category->never_ended + category->never_began));
    json_put(row, "never_ended", json_object_new_uint64(category->never_ended));
    json_put(row, "never_began", json_object_new_uint64(category->never_began));
    json_object *routes = json_object_new_array();
    ARRAY_EACH (route, category->routes)
        json_object_array_add(routes, route_row(transaction, *route));
    json_put(row, "routes", routes);
    return row;
}

void json_write_transactions(FILE *out, const struct profile *profile)
{
    struct json_list list = json_begin_list(out, "transactions");
    ARRAY_EACH (transaction, profile->transactions)
        ARRAY_EACH (category, (*transaction)->categories)
            json_write_row(&list, category_row(*transaction, *category));
    json_end_list(&list);
}
