#include "runtime/model/merge/state.h"

#include "runtime/inside/journal/transaction_format.h"
#include "runtime/model/merge/counts.h"
#include "runtime/support/names.h"

static void add_instance(const struct merge *merge, const Stored__Transaction *stored,
                         size_t point_count, double weight, instance_array *instances)
{
    if (stored->n_time_steps != point_count || stored->n_segment_sixteenths != point_count ||
        stored->n_tids != point_count)
        return;
    const struct tick_clock clock = merge_clock(merge);
    uint64_t ticks = clock.started_at;
    struct transaction_instance instance = {
        .ns = merge_ns(merge, stored->duration),
        .at_ns = merge_at_ns(merge, ticks + (uint64_t)stored->time_steps[0]),
        .weight = weight,
        .pid = merge->process.pid,
        .has_key = stored->has_key,
        .key = stored->key,
        .steps = xcalloc(point_count, sizeof *instance.steps)};
    for (size_t i = 0; i < point_count; i++) {
        ticks += (uint64_t)stored->time_steps[i];
        instance.steps[i] = (struct instance_step){
            tick_clock_ns(&clock, ticks),
            merge_ns(merge, (double)stored->segment_sixteenths[i] / SIXTEENTHS), stored->tids[i]};
    }
    ARRAY_PUSH(*instances, instance);
}

static void add_route(const struct merge *merge, const Stored__Group *group,
                      struct profile_route *route)
{
    const double ns_per_tick = merge->program->ns_per_tick;
    merge_durations(group->durations, ns_per_tick, &route->durations);
    for (size_t i = 0; i < group->n_segments; i++) {
        merge_durations(group->segments[i]->durations, ns_per_tick, &route->segments[i].durations);
        merge_segment_counts(merge, group->segments[i], &route->segments[i].counters);
    }
    for (size_t i = 0; i < group->n_slowest; i++)
        add_instance(merge, group->slowest[i], route->point_count, 1, &route->slowest);
    for (size_t i = 0; i < group->n_picks; i++)
        add_instance(merge, group->picks[i], route->point_count,
                     fmax(merge_bounded(group->pick_weight), 0), &route->picks);
}

static bool has_route(const Stored__Group *group, const struct profile_transaction *transaction)
{
    const size_t count = group->points.len;
    for (size_t i = 0; i < count; i++)
        if (group->points.data[i] >= transaction->points.count)
            return false;
    return count >= 2 && count <= STEP_LIMIT && group->n_segments == count - 1;
}

static void add_group(const struct merge *merge, const Stored__Group *group,
                      struct profile_transaction *transaction)
{
    struct profile_category *category = transaction_category(
        transaction, group->has_category ? name_printable(group->category) : NULL);
    category->never_ended += group->never_ended;
    category->never_began += group->never_began;
    if (has_route(group, transaction))
        add_route(merge, group,
                  transaction_route(category, group->points.data, (uint32_t)group->points.len,
                                    group->is_cut));
}

void merge_transactions(const struct merge *merge, const Stored__Thread *thread)
{
    if (!thread->n_definitions)
        return;
    struct profile *profile = merge->profile;
    struct profile_transaction *transactions[TRANSACTION_LIMIT] = {0};
    ARRAY_EACH (known, merge->process_catalogs)
        transactions_add_notes(&profile->transactions, (*known)->catalog, transactions);
    if (merge->program->slowest > profile->slowest_count)
        profile->slowest_count = merge->program->slowest;
    for (size_t i = 0; i < thread->n_definitions && i < TRANSACTION_LIMIT && transactions[i]; i++) {
        transactions[i]->stray_points += thread->definitions[i]->stray_points;
        transactions[i]->evicted += thread->definitions[i]->evicted;
        transactions[i]->early_returns += thread->definitions[i]->early_returns;
    }
    for (size_t i = 0; i < thread->n_groups; i++) {
        const Stored__Group *group = thread->groups[i];
        if (group->definition < TRANSACTION_LIMIT && transactions[group->definition])
            add_group(merge, group, transactions[group->definition]);
    }
}
