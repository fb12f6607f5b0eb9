#include "runtime/reports/writing/fields.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum {
    FIRST_DISTRIBUTION_FIELD = 4
};

struct distribution_fields fields_of_distribution(const struct distribution *durations)
{
    return (struct distribution_fields){{
        {"mean_ns", FIELD_NS, .ns = distribution_mean(durations)},
        {"stddev_ns", FIELD_NS, .ns = distribution_deviation(durations)},
        {"min_ns", FIELD_NS, .ns = durations->min},
        {"p50_ns", FIELD_NS, .ns = distribution_percentile(durations, 50)},
        {"p90_ns", FIELD_NS, .ns = distribution_percentile(durations, 90)},
        {"p95_ns", FIELD_NS, .ns = distribution_percentile(durations, 95)},
        {"p99_ns", FIELD_NS, .ns = distribution_percentile(durations, 99)},
        {"p999_ns", FIELD_NS, .ns = distribution_percentile(durations, 99.9)},
        {"max_ns", FIELD_NS, .ns = durations->max},
    }};
}

struct function_fields fields_of(const struct profile_function *function)
{
    const enum field_type of_calls = function->sampled.samples ? FIELD_UNKNOWN : FIELD_COUNT;
    struct function_fields fields = {{
        {"calls", of_calls, .count = function->calls},
        {"timed", of_calls, .count = function->timed},
        {"total_ns", FIELD_NS, .ns = function->total_ns},
        {"self_ns", FIELD_NS, .ns = function->self_ns},
        [FIRST_DISTRIBUTION_FIELD +
            DISTRIBUTION_FIELDS] = {"unfinished", of_calls, .count = function->unfinished},
        {"unwound", of_calls, .count = function->unwound},
        {"lower_bound", FIELD_FLAG, .count = function->is_lower_bound},
        {"estimated", FIELD_FLAG, .count = function->is_estimated},
        {"total_estimated", FIELD_FLAG, .count = function->is_total_estimated},
        {"self_estimated", FIELD_FLAG, .count = function->is_self_estimated},
        {"off_cpu_ns", FIELD_NS, .ns = function->off_cpu_ns},
    }};
    memcpy(fields.all + FIRST_DISTRIBUTION_FIELD, fields_of_distribution(&function->durations).all,
           sizeof(struct distribution_fields));
    return fields;
}

struct field field_if_known(const char *name, int64_t count)
{
    return (struct field){name, count < 0 ? FIELD_UNKNOWN : FIELD_COUNT, .count = (uint64_t)count};
}

struct short_text field_text(const struct field *field)
{
    struct short_text out = {""};
    if (field->type == FIELD_FLAG)
        out = field->count ? (struct short_text){"true"} : (struct short_text){"false"};
    else if (field->type == FIELD_COUNT)
        snprintf(out.text, sizeof out.text, "%" PRIu64, field->count);
    else if (field->type == FIELD_NS && fabs(field->ns) < 1e17)
        out = units_tenths(field->ns);
    else if (field->type == FIELD_NUMBER && fabs(field->ns) < 1e20)
        snprintf(out.text, sizeof out.text, fabs(field->ns) < 1e5 ? "%.6g" : "%.0f", field->ns);
    return out;
}
