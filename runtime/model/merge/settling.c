#include "runtime/model/merge/builder.h"

#include "runtime/model/merge/samples.h"
#include "runtime/model/merge/warnings.h"
#include "runtime/model/profile_figures.h"
#include "runtime/support/hash.h"

#include <string.h>

static const double negligible_overhead = 0.01;

struct context_sum {
    const struct profile_function *function;
    double self_ns;
    UT_hash_handle hh;
};

/* Taking the probes' mean cost out of the shortest functions can overshoot, but no call takes less
 * than a processor cycle. */
static void raise_to_a_cycle(struct profile_function *function)
{
    const double cycle_ns = 0.2;
    const double least = cycle_ns * (double)function->timed;
    if (function->self_ns < least)
        function->self_ns = least;
    if (function->total_ns < function->self_ns)
        function->total_ns = function->self_ns;
    struct distribution *durations = &function->durations;
    if (!durations->count)
        return;
    durations->min = fmax(durations->min, cycle_ns);
    durations->max = fmax(durations->max, cycle_ns);
}

static bool was_seen(const struct profile_function *function)
{
    return function->calls || function->sampled.samples;
}

static void settle_function(struct profile_function *function)
{
    if (function->sampled.samples)
        return;
    distribution_settle(&function->durations);
    raise_to_a_cycle(function);
    if (!function->timed && !(function->total_ns > 0))
        function->total_ns = function->self_ns = NAN;
    function->is_lower_bound =
        function->has_cut_durations || function->unwound || function->unfinished;
    /* Fibers that change threads: a return may have been paired with an earlier call's entry. */
    function->is_estimated |= function->timed && function->unwound && function->stray_returns;
    /* Which calls the overhead fell into is not known, so all of them shrink alike. */
    const double kept = function->total_ns / (function->total_ns + function->overhead_ns);
    if (kept < 1 - negligible_overhead) {
        distribution_scale(&function->durations, kept);
        function->is_estimated = true;
    }
    function->is_total_estimated |= function->is_estimated;
    function->is_self_estimated |= function->is_estimated;
}

static int compare_self_times(const void *left_item, const void *right_item)
{
    const struct profile_function *left = *(struct profile_function *const *)left_item;
    const struct profile_function *right = *(struct profile_function *const *)right_item;
    int order = COMPARE(isnan(left->self_ns) != 0, isnan(right->self_ns) != 0);
    order = order ? order : COMPARE(right->self_ns, left->self_ns);
    order = order ? order : COMPARE(right->sampled.events, left->sampled.events);
    order = order ? order : COMPARE(right->calls, left->calls);
    return order ? order : strcmp(left->name, right->name);
}

static int compare_starts(const void *left, const void *right)
{
    return COMPARE(((const struct profile_process *)left)->started_ns,
                   ((const struct profile_process *)right)->started_ns);
}

static void settle_part(struct profile_part *part)
{
    HASH_EACH (share, part->shares) {
        settle_function(share);
        if (was_seen(share))
            ARRAY_PUSH(part->called, share);
    }
    ARRAY_SORT(part->called, compare_self_times);
    part->self_ns = functions_self(&part->called).value;
    ARRAY_EACH (function, part->called) {
        part->calls += (*function)->calls;
        sample_counts_add(&part->sampled, (*function)->sampled);
    }
}

static struct context_sum *sum_of(struct context_sum **sums,
                                  const struct profile_function *function)
{
    struct context_sum *sum = NULL;
    HASH_FIND_PTR(*sums, &function, sum);
    if (!sum) {
        sum = xcalloc(1, sizeof *sum);
        sum->function = function;
        HASH_ADD_PTR(*sums, function, sum);
    }
    return sum;
}

/* A function's self time is the better estimate, and its contexts only share that out. */
static void settle_contexts(struct profile *profile)
{
    struct context_sum *sums = NULL;
    HASH_EACH (context, profile->contexts) {
        context->self_ns = fmax(context->self_ns, 0);
        sum_of(&sums, context->key.function)->self_ns += context->self_ns;
    }
    HASH_EACH (context, profile->contexts) {
        const struct profile_function *function = context->key.function;
        const double sum_ns = sum_of(&sums, function)->self_ns;
        if (function && sum_ns > 0 && !isnan(function->self_ns))
            context->self_ns *= function->self_ns / sum_ns;
    }
    HASH_FREE_ALL(sums);
}

void builder_settle(struct profile_builder *builder)
{
    struct profile *profile = builder->profile;
    ARRAY_EACH (module, profile->modules) {
        struct profile_part *part =
            profile->split == SPLIT_MODULES
                ? builder_add_part(profile, (struct process_id){0, NO_RANK}, (*module)->name)
                : NULL;
        HASH_EACH (function, (*module)->functions) {
            settle_function(function);
            if (was_seen(function))
                ARRAY_PUSH(profile->called, function);
            if (was_seen(function) && part)
                ARRAY_PUSH(part->called, function);
            if (function->is_skipped)
                ARRAY_PUSH(profile->skipped, function);
        }
    }
    ARRAY_SORT(profile->called, compare_self_times);
    profile->called_count = profile->called.count;
    profile->self_ns = functions_self(&profile->called).value;
    ARRAY_EACH (function, profile->called)
        profile->has_many_modules |= (*function)->module != profile->called.items[0]->module;
    ARRAY_EACH (part, profile->parts)
        settle_part(*part);
    ARRAY_SORT(profile->processes, compare_starts);
    settle_contexts(profile);
    warnings_settle(builder);
    counts_settle(profile);
    sampling_settle(profile->sampling);
    free(builder->refusal);
    ARRAY_EACH (transaction, profile->transactions) {
        transaction_summarise(*transaction, profile->slowest_count, profile->counts);
        transaction_add_warnings(*transaction, &profile->warnings);
    }
}
