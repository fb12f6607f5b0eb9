#include "runtime/reports/fields.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

struct function_fields fields_of(const struct profile_function *function)
{
    const struct distribution *durations = &function->durations;
    return (struct function_fields){{
        {"calls", FIELD_COUNT, .count = function->calls},
        {"timed", FIELD_COUNT, .count = function->timed},
        {"total_ns", FIELD_NS, .ns = function->total_ns},
        {"self_ns", FIELD_NS, .ns = function->self_ns},
        {"mean_ns", FIELD_NS, .ns = distribution_mean(durations)},
        {"stddev_ns", FIELD_NS, .ns = distribution_deviation(durations)},
        {"min_ns", FIELD_NS, .ns = durations->min},
        {"p50_ns", FIELD_NS, .ns = distribution_percentile(durations, 50)},
        {"p90_ns", FIELD_NS, .ns = distribution_percentile(durations, 90)},
        {"p95_ns", FIELD_NS, .ns = distribution_percentile(durations, 95)},
        {"p99_ns", FIELD_NS, .ns = distribution_percentile(durations, 99)},
        {"p999_ns", FIELD_NS, .ns = distribution_percentile(durations, 99.9)},
        {"max_ns", FIELD_NS, .ns = durations->max},
        {"unfinished", FIELD_COUNT, .count = function->unfinished},
        {"unwound", FIELD_COUNT, .count = function->unwound},
        {"lower_bound", FIELD_FLAG, .count = function->is_lower_bound},
        {"estimated", FIELD_FLAG, .count = function->is_estimated},
        {"total_estimated", FIELD_FLAG, .count = function->is_total_estimated},
        {"self_estimated", FIELD_FLAG, .count = function->is_self_estimated},
    }};
}

const char *field_text(const struct field *field, char text[FIELD_TEXT_BYTES])
{
    if (field->type == FIELD_FLAG)
        return field->count ? "true" : "false";
    if (field->type == FIELD_COUNT) {
        snprintf(text, FIELD_TEXT_BYTES, "%" PRIu64, field->count);
        return text;
    }
    if (!(fabs(field->ns) < 1e18))
        return "";
    const uint64_t tenths = (uint64_t)(fabs(field->ns) * 10 + 0.5);
    snprintf(text, FIELD_TEXT_BYTES, "%" PRIu64 ".%" PRIu64, tenths / 10, tenths % 10);
    return text;
}
