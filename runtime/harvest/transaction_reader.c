#include "runtime/harvest/transaction_reader.h"

#include "runtime/harvest/stored_durations.h"
#include "runtime/model/merge/counts.h"
#include "runtime/support/names.h"

#include <inttypes.h>

struct reading {
    const struct source *source;
    const struct fold *fold;
    struct profile_transaction *transactions[TRANSACTION_LIMIT];
    struct category_text *texts; /* once they are needed */
};

static char *category_text(struct reading *reading, uint64_t hash)
{
    const struct source *source = reading->source;
    if (!reading->texts) {
        reading->texts = xcalloc(CATEGORY_TEXT_SLOTS, sizeof *reading->texts);
        if (source->process->category_texts)
            probe_file_read(source->file, source->process->category_texts, reading->texts,
                            CATEGORY_TEXT_SLOTS * sizeof *reading->texts);
    }
    for (struct category_text *text = reading->texts; text < reading->texts + CATEGORY_TEXT_SLOTS;
         text++) {
        text->text[CATEGORY_TEXT_BYTES - 1] = '\0';
        if (text->hash == hash)
            return name_printable(text->text);
    }
    return NULL;
}

static char *category_name(struct reading *reading, const struct transaction_group *group)
{
    if (group->category_kind == CATEGORY_NONE)
        return NULL;
    if (group->category_kind == CATEGORY_NUMBER)
        return xasprintf("%" PRId64, (int64_t)group->category);
    char *text =
        group->category_kind == CATEGORY_TEXT ? category_text(reading, group->category) : NULL;
    return text ? text : xstrdup("(other)");
}

static void add_instances(const struct reading *reading, const struct transaction_group *group,
                          heap_ref first, uint32_t count, double weight, instance_array *instances)
{
    const struct source *source = reading->source;
    const struct clock_sample started = source_started(source);
    const uint32_t size = transaction_record_size(group->point_count);
    if (!fold_holds(reading->fold, first, (uint64_t)count * size))
        return;
    for (uint32_t i = 0; i < count; i++) {
        const struct transaction_record *record =
            FOLD_AT(reading->fold, transaction_record, first + i * size);
        if (!record->is_filled)
            continue;
        const struct step *steps = record->steps;
        struct transaction_instance instance = {
            .ns = source_ns(source, (double)record->duration),
            .at_ns = source_at_ns(source, steps->ticks),
            .weight = weight,
            .pid = source->process->pid,
            .has_key = record->has_key != 0,
            .key = (int64_t)record->key,
            .steps = xcalloc(group->point_count, sizeof *instance.steps)};
        for (uint32_t j = 0; j < group->point_count; j++)
            instance.steps[j] = (struct instance_step){
                clock_ns_at(started, source->ns_per_tick, steps[j].ticks),
                j ? source_ns(source, (double)step_duration(&steps[j - 1], &steps[j])) : 0,
                steps[j].tid};
        ARRAY_PUSH(*instances, instance);
    }
}

static bool add_route(const struct reading *reading, const struct transaction_group *group,
                      struct profile_route *route)
{
    const struct segment_stats *stored = FOLD_AT(reading->fold, segment_stats, group->segments);
    bool is_whole = stored_durations_add(reading->fold, &stored->durations,
                                         reading->source->ns_per_tick, &route->durations);
    for (uint32_t i = 1; i < group->point_count; i++) {
        struct profile_segment *segment = &route->segments[i - 1];
        is_whole &=
            stored_durations_add(reading->fold, &stored[group->point_count > 2 ? i : 0].durations,
                                 reading->source->ns_per_tick, &segment->durations);
        counts_reader_add_segment(reading->source, reading->fold, &stored[i], &segment->counters);
    }
    add_instances(reading, group, group->slowest, group->slowest_count, 1, &route->slowest);
    if (group->sample_count)
        add_instances(reading, group, group->samples, group->sample_count,
                      (double)group->count / group->sample_count, &route->samples);
    return is_whole;
}

static bool add_group(struct reading *reading, const struct transaction_group *group)
{
    struct profile_transaction *transaction =
        reading->transactions[group->definition % TRANSACTION_LIMIT];
    if (!transaction || group->point_count > STEP_LIMIT)
        return false;
    if (!group->count && !group->never_ended && !group->never_began)
        return true;
    struct profile_category *category =
        transaction_category(transaction, category_name(reading, group));
    category->never_ended += group->never_ended;
    category->never_began += group->never_began;
    if (group->point_count < 2)
        return true;
    for (uint32_t i = 0; i < group->point_count; i++)
        if (group->points[i] >= transaction->points.count)
            return false;
    return fold_holds(reading->fold, group->segments,
                      group->point_count * sizeof(struct segment_stats)) &&
           add_route(reading, group,
                     transaction_route(category, group->points, group->point_count, group->is_cut));
}

bool transaction_reader_add(const struct source *source, const struct fold *fold)
{
    if (!fold_holds(fold, fold->state->join, sizeof(struct join_state)))
        return !fold->state->join;
    struct profile *profile = source->profile;
    struct reading reading = {.source = source, .fold = fold};
    for (const struct known_catalog *known = source->catalogs; known; known = known->next)
        transactions_add_notes(&profile->transactions, known->catalog, reading.transactions);
    if (source->file->header.settings.slowest > profile->slowest_count)
        profile->slowest_count = source->file->header.settings.slowest;
    const struct join_state *state = FOLD_AT(fold, join_state, fold->state->join);
    for (uint32_t i = 0; i < TRANSACTION_LIMIT && reading.transactions[i]; i++) {
        reading.transactions[i]->stray_points += state->stray_points[i];
        reading.transactions[i]->evicted += state->evicted[i];
        reading.transactions[i]->early_returns += state->early_returns[i];
    }
    bool is_whole = true;
    heap_ref ref = state->groups;
    for (heap_ref limit = UINT32_MAX;
         ref < limit && fold_holds(fold, ref, sizeof(struct transaction_group));) {
        is_whole &= add_group(&reading, FOLD_AT(fold, transaction_group, ref));
        limit = ref;
        ref = FOLD_AT(fold, transaction_group, ref)->next;
    }
    free(reading.texts);
    return is_whole && !ref;
}
