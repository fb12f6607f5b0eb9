#include "runtime/model/merge/state.h"

#include "runtime/inside/journal/statistics.h"
#include "runtime/model/merge/counts.h"

void merge_durations(const Stored__Durations *stored, double per_tick, struct distribution *into)
{
    const uint64_t before = into->count;
    uint32_t bucket = 0;
    for (size_t i = 0; stored && i < stored->n_bucket_steps && i < stored->n_counts; i++) {
        bucket += stored->bucket_steps[i];
        if (!stored->counts[i] || bucket >= HISTOGRAM_OCTAVES * OCTAVE_BUCKETS)
            continue;
        const double start = (double)histogram_bucket_start(bucket) * per_tick;
        const double end = (double)histogram_bucket_start(bucket + 1) * per_tick;
        distribution_add_bin(into, (struct bin){(start + end) / 2, stored->counts[i], end - start});
    }
    if (!stored || into->count == before)
        return;
    into->min = fmin(into->min, merge_bounded(stored->min) * per_tick);
    into->max = fmax(into->max, merge_bounded(stored->max) * per_tick);
    into->sum += (long double)merge_bounded(stored->sum) * per_tick;
    into->sum_of_squares +=
        (long double)fmin(stored->sum_of_squares, 0x1p128) * per_tick * per_tick;
}

static double measured_ns(const struct merge *merge, double ticks)
{
    return isnan(ticks) ? NAN : merge_ns(merge, ticks);
}

static void add_row(const struct merge *merge, const Stored__Function *row,
                    struct profile_function *function)
{
    function->calls += row->calls;
    function->timed += row->timed;
    function->unwound += row->unwound;
    function->unfinished += row->unfinished;
    function->stray_returns += row->stray_returns;
    function->is_estimated |= (row->qualities & STORED__QUALITY__PACED) != 0;
    function->is_total_estimated |= (row->qualities & STORED__QUALITY__TOTAL_ESTIMATED) != 0;
    function->is_self_estimated |= (row->qualities & STORED__QUALITY__SELF_ESTIMATED) != 0;
    function->has_cut_durations |= (row->qualities & STORED__QUALITY__CUT_SHORT) != 0;
    function->is_recursive |= (row->qualities & STORED__QUALITY__RECURSIVE) != 0;
    function->overhead_ns += merge_ns(merge, row->overhead);
    add_measured(&function->total_ns, measured_ns(merge, row->total));
    add_measured(&function->self_ns, measured_ns(merge, row->self));
    if (row->named && !isnan(row->named->off_cpu_ns))
        add_measured(&function->off_cpu_ns, merge_bounded(row->named->off_cpu_ns));
    merge_durations(row->durations, merge->program->ns_per_tick, &function->durations);
}

void merge_functions(const struct merge *merge, const Stored__Thread *thread)
{
    for (size_t i = 0; i < thread->n_functions; i++) {
        const Stored__Function *row = thread->functions[i];
        struct profile_function *function = merge_function(merge, row->id);
        if (!function)
            continue;
        add_row(merge, row, function);
        function->sum += row->sum;
        if (merge->part)
            add_row(merge, row, builder_share(merge->part, function));
        builder_add_to_spread(merge->builder, function,
                              (double[]){[SPREAD_CALLS] = (double)row->calls,
                                         [SPREAD_TOTAL] = measured_ns(merge, row->total),
                                         [SPREAD_SELF] = measured_ns(merge, row->self)});
        if (row->named) {
            merge_function_counts(merge, row->named, function);
            merge_slow_calls(merge, row, function);
        }
    }
}

void merge_tree(const struct merge *merge, const Stored__Tree *tree)
{
    const size_t count = tree->n_parents;
    if (tree->n_functions != count || tree->n_calls != count || tree->n_self_sixteenths != count)
        return;
    struct profile_context **contexts = xcalloc(count + 1, sizeof(struct profile_context *));
    for (size_t i = 0; i < count; i++) {
        struct profile_function *function = merge_function(merge, tree->functions[i]);
        const uint32_t parent = tree->parents[i];
        if (!function || parent > TREE_UNKEPT_PARENT + i)
            continue;
        const struct profile_context *above =
            parent == TREE_NO_PARENT ? NULL
            : parent == TREE_UNKEPT_PARENT
                ? builder_context(merge->profile, (struct context_key){0})
                : contexts[i - (parent - TREE_UNKEPT_PARENT)];
        contexts[i] = builder_context(merge->profile, (struct context_key){above, function});
        contexts[i]->calls += tree->calls[i];
        contexts[i]->sum += i < tree->n_sums ? tree->sums[i] : 0;
        contexts[i]->self_ns += merge_ns(merge, (double)tree->self_sixteenths[i] / SIXTEENTHS);
    }
    free(contexts);
}
