#include "runtime/reports/views/listing.h"

#include "runtime/reports/views/spread.h"
#include "runtime/reports/writing/table.h"

#include <math.h>

const struct sort_entry sort_table[SORT_KEYS] = {
    [SORT_SELF] = {.name = "self", .title = "SELF"},
    [SORT_TOTAL] = {.name = "total", .title = "TOTAL"},
    [SORT_CALLS] = {.name = "calls", .title = "CALLS"},
    [SORT_NAME] = {.name = "name"},
    [SORT_MEAN] = {.name = "mean", .title = "MEAN"},
    [SORT_STDDEV] = {.name = "stddev"},
    [SORT_MIN] = {"min", "MIN", 0},
    [SORT_P50] = {"p50", "P50", 50},
    [SORT_P90] = {"p90", "P90", 90},
    [SORT_P95] = {"p95", NULL, 95},
    [SORT_P99] = {"p99", "P99", 99},
    [SORT_P999] = {"p999", "P99.9", 99.9},
    [SORT_MAX] = {"max", "MAX", 100},
    [SORT_OFF_CPU] = {.name = "off-cpu", .title = "OFF-CPU"},
    [SORT_SPREAD] = {.name = "spread"},
    [SORT_SUM] = {.name = "sum"},
};

struct keyed {
    double key;
    const char *name; /* if that is the key */
    uint32_t index;
    struct profile_function *function;
};

static double key_of(const struct profile_function *function, enum sort_key sort)
{
    switch (sort) {
    case SORT_DEFAULT:
    case SORT_NAME:
        return 0;
    case SORT_SELF:
        return function->self_ns;
    case SORT_TOTAL:
        return function->total_ns;
    case SORT_CALLS:
        return (double)function->calls;
    case SORT_MEAN:
        return distribution_mean(&function->durations);
    case SORT_STDDEV:
        return distribution_deviation(&function->durations);
    case SORT_OFF_CPU:
        return function->off_cpu_ns;
    case SORT_SUM:
        return (double)function->sum;
    case SORT_SPREAD:
        return spread_excess(&function->spreads[SPREAD_TOTAL]);
    default:
        return distribution_percentile(&function->durations, sort_table[sort].percentile);
    }
}

static int compare_keyed(const void *left_item, const void *right_item)
{
    const struct keyed *left = left_item;
    const struct keyed *right = right_item;
    const int order = left->name ? strcmp(left->name, right->name) : COMPARE(right->key, left->key);
    return order ? order : COMPARE(left->index, right->index);
}

uint32_t listing_apply(const struct listing *listing, function_array *functions)
{
    ARRAY_OF(struct keyed) shown = {0};
    ARRAY_EACH (item, *functions) {
        struct profile_function *function = *item;
        if ((function->whole ? function->whole : function)->is_hidden)
            continue;
        const double key = key_of(function, listing->sort);
        const struct keyed keyed = {isnan(key) ? -1 : key,
                                    listing->sort == SORT_NAME ? function->name : NULL, shown.count,
                                    function};
        ARRAY_PUSH(shown, keyed);
    }
    ARRAY_SORT(shown, compare_keyed);
    functions->count = shown.count < listing->top ? shown.count : listing->top;
    for (uint32_t i = 0; i < functions->count; i++)
        functions->items[i] = shown.items[i].function;
    free(shown.items);
    return shown.count - functions->count;
}

void listing_write_rest(FILE *out, uint32_t rest)
{
    if (rest)
        table_write_note(out, "and %s more, which --top all shows", units_count(rest).text);
}
