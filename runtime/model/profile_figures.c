#include "runtime/model/profile_figures.h"

#include <math.h>

struct figure function_calls(const struct profile_function *function)
{
    return figure_measured(function->sampled.samples ? NAN : (double)function->calls);
}

struct figure function_self(const struct profile_function *function)
{
    return figure_of(function->self_ns,
                     mark_of(function->is_self_estimated, function->is_lower_bound));
}

struct figure function_total(const struct profile_function *function)
{
    return figure_of(function->total_ns,
                     mark_of(function->is_total_estimated, function->is_lower_bound));
}

struct figure function_off_cpu(const struct profile_function *function)
{
    return figure_measured(function->off_cpu_ns);
}

/* Calls that did not end are missing from the durations, and do not lower them. */
struct series function_durations(const struct profile_function *function)
{
    return (struct series){&function->durations,
                           mark_of(function->is_estimated, function->has_cut_durations)};
}

struct figure function_spread(const struct profile_function *function, enum spread_measure measure,
                              double amount)
{
    if (measure == SPREAD_CALLS)
        return figure_measured(amount);
    return figure_of(amount, measure == SPREAD_SELF ? function_self(function).mark
                                                    : function_total(function).mark);
}

int64_t function_sum(const struct profile_function *function, uint64_t sum)
{
    return function && function->has_sum && function->timed ? (int64_t)sum : -1;
}

struct mark_set functions_marks(const function_array *functions)
{
    struct mark_set marks = {0};
    ARRAY_EACH (function, *functions) {
        marks.has[function_self(*function).mark] = true;
        marks.has[function_total(*function).mark] = true;
        marks.has[series_statistic(function_durations(*function), STATISTIC_MEAN).mark] = true;
    }
    return marks;
}

struct figure functions_self(const function_array *functions)
{
    struct figure sum = figure_measured(NAN);
    ARRAY_EACH (function, *functions)
        sum = figure_add(sum, function_self(*function));
    return sum;
}

struct figure part_self(const struct profile_part *part)
{
    return functions_self(&part->called);
}

bool context_is_estimated(const struct profile_function *function)
{
    return !function || function->is_total_estimated || function->is_self_estimated;
}

/* Its share of its function's self time. */
static struct figure context_self(const struct profile_context *context)
{
    const struct profile_function *function = context->key.function;
    return figure_of(context->self_ns, function ? function_self(function).mark : MARK_NOT_MEASURED);
}

/* A sum of self times, so an estimate anywhere inside makes it one. A lower bound inside does not
 * make it one: what a callee's time lacks is in its caller's. */
static struct figure context_total(const struct profile_context *context, struct figure below)
{
    const struct profile_function *function = context->key.function;
    const bool is_timed = function && !isnan(function->self_ns);
    return figure_of(figure_add(context_self(context), below).value,
                     mark_of(context_is_estimated(function) || below.mark == MARK_ESTIMATE,
                             !is_timed || function->is_lower_bound));
}

/* Pacing finds only some of a function's contexts, and estimates their calls. */
static struct figure context_calls(const struct profile_context *context)
{
    const struct profile_function *function = context->key.function;
    if (!function || !context->calls)
        return figure_measured(NAN);
    const bool is_paced = function->is_estimated && function->durations.count > function->timed;
    return figure_of((double)context->calls, mark_of(is_paced, false));
}

context_array contexts_figures(const struct profile *profile)
{
    context_array all = {0};
    struct context_figures *next = ARRAY_EXTEND(all, HASH_COUNT(profile->contexts));
    struct context_figures *by_context = NULL;
    for (const struct profile_context *context = profile->contexts; context;
         context = context->hh.next, next++) {
        *next = (struct context_figures){.context = context,
                                         .calls = context_calls(context),
                                         .total = figure_measured(NAN),
                                         .self = context_self(context)};
        HASH_FIND_PTR(by_context, &context->key.parent, next->parent);
        HASH_ADD_PTR(by_context, context, next);
    }
    HASH_CLEAR(hh, by_context);
    for (uint32_t i = all.count; i-- > 0;) {
        struct context_figures *each = &all.items[i];
        each->total = context_total(each->context, each->total);
        if (each->parent)
            each->parent->total = figure_add(each->parent->total, each->total);
    }
    return all;
}

struct figure inner_call_time(const struct inner_call *inner)
{
    return figure_of(inner->ns, mark_of(false, inner->is_partial));
}

struct figure inner_call_count(const struct inner_call *inner)
{
    return figure_of((double)inner->calls, mark_of(false, inner->is_partial));
}

struct series category_durations(const struct profile_category *category)
{
    return (struct series){&category->durations, mark_of(category->is_estimated, false)};
}

struct series line_durations(const struct transaction_line *line)
{
    return (struct series){line->durations, mark_of(line->is_estimated, false)};
}

struct figure line_share(const struct transaction_line *line)
{
    const bool is_part_of_route = line->segment && line->route->point_count > 2;
    const struct distribution *whole = is_part_of_route ? &line->route->durations
                                       : line->route    ? &line->category->durations
                                                        : &line->transaction->overall->durations;
    return figure_share(figure_of((double)line->durations->sum, line_durations(line).mark),
                        (double)whole->sum);
}

struct figure sampling_events(const struct profile_sampling *sampling, double events)
{
    return figure_of(events, mark_of(!sampling_is_exact(sampling), false));
}

struct figure sampling_gap(const struct profile_sampling *sampling)
{
    return figure_of(sampling_period(sampling), mark_of(!sampling->period, false));
}

struct figure reading_total(const struct counter_reading *reading)
{
    return figure_of(reading->value,
                     mark_of(counter_reading_is_estimate(reading), reading->is_lower_bound));
}

struct figure reading_mean(const struct counter_reading *reading)
{
    return figure_of(reading->value / (double)reading->parts, reading_total(reading).mark);
}

/* Calls that were not counted are missing from the distribution, and do not lower it. */
struct series function_counts(const struct profile_function *function, uint32_t index)
{
    return (struct series){
        &function->counts_per_call.items[index],
        mark_of(counter_reading_is_estimate(&function->counters.items[index]), false)};
}

struct figure metric_figure(const struct metric *metric)
{
    return figure_of(metric->value, mark_of(metric->is_estimate, false));
}
