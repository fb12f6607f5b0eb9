#include "runtime/harvest/transaction_reader.h"

#include "runtime/harvest/stored_durations.h"
#include "runtime/inside/journal/transaction_format.h"

#include <inttypes.h>
#include <stdio.h>

struct reading {
    struct harvest *harvest;
    struct obstack *memory;
    const struct fold *fold;
    struct category_text *texts; /* once they are needed */
    bool is_whole;
};

static const char *category_text(struct reading *reading, uint64_t hash)
{
    const struct harvest *harvest = reading->harvest;
    if (!reading->texts) {
        reading->texts = xcalloc(CATEGORY_TEXT_SLOTS, sizeof *reading->texts);
        if (harvest->process->category_texts)
            journal_file_read(harvest->file, harvest->process->category_texts, reading->texts,
                              CATEGORY_TEXT_SLOTS * sizeof *reading->texts);
    }
    for (const struct category_text *text = reading->texts;
         text < reading->texts + CATEGORY_TEXT_SLOTS; text++)
        if (text->hash == hash)
            return text->text;
    return NULL;
}

static char *category_name(struct reading *reading, const struct transaction_group *group)
{
    char number[sizeof "-9223372036854775808"];
    snprintf(number, sizeof number, "%" PRId64, (int64_t)group->category);
    const char *text = group->category_kind == CATEGORY_NUMBER ? number
                       : group->category_kind == CATEGORY_TEXT
                           ? category_text(reading, group->category)
                           : NULL;
    return proto_text(reading->memory, text ? text : "(other)", CATEGORY_TEXT_BYTES - 1);
}

/* NULL if there is none at that place. */
static Stored__Transaction *read_instance(const struct reading *reading,
                                          const struct transaction_group *group, heap_ref first,
                                          uint32_t place)
{
    const struct transaction_record *record =
        FOLD_AT(reading->fold, transaction_record,
                first + place * transaction_record_size(group->point_count));
    if (!record->is_filled)
        return NULL;
    Stored__Transaction *instance = PROTO_NEW(reading->memory, transaction);
    instance->duration = ticks_of((double)record->duration);
    instance->has_key = record->has_key != 0;
    instance->key = (int64_t)record->key;
    const struct step *steps = record->steps;
    for (uint32_t i = 0; i < group->point_count; i++) {
        const uint64_t before =
            i ? steps[i - 1].ticks : reading->harvest->file->header.started.ticks;
        PROTO_PUSH(reading->memory, instance, time_steps, (int64_t)(steps[i].ticks - before));
        PROTO_PUSH(reading->memory, instance, segment_sixteenths,
                   i ? step_duration(&steps[i - 1], &steps[i]) : 0);
        PROTO_PUSH(reading->memory, instance, tids, steps[i].tid);
    }
    return instance;
}

static size_t read_instances(const struct reading *reading, const struct transaction_group *group,
                             heap_ref first, uint32_t count, Stored__Transaction ***instances)
{
    if (!fold_holds(reading->fold, first,
                    (uint64_t)count * transaction_record_size(group->point_count)))
        return 0;
    *instances = proto_allocate(reading->memory, count * sizeof(Stored__Transaction *));
    size_t found = 0;
    for (uint32_t i = 0; i < count; i++)
        found += ((*instances)[found] = read_instance(reading, group, first, i)) != NULL;
    return found;
}

static void add_route(struct reading *reading, const struct transaction_group *group,
                      Stored__Group *stored)
{
    struct obstack *memory = reading->memory;
    const struct fold *fold = reading->fold;
    const struct segment_stats *stats = FOLD_AT(fold, segment_stats, group->segments);
    stored->points = proto_bytes(memory, group->points, group->point_count);
    stored->is_cut = group->is_cut != 0;
    stored->durations = stored_durations_of(memory, fold, &stats->durations, &reading->is_whole);
    for (uint32_t i = 1; i < group->point_count; i++) {
        Stored__Segment *segment = PROTO_NEW(memory, segment);
        segment->durations =
            group->point_count == 2
                ? stored->durations
                : stored_durations_of(memory, fold, &stats[i].durations, &reading->is_whole);
        segment->counted = stats[i].counted;
        const bool has_missed = fold_holds(fold, stats[i].missed, COUNTER_LIMIT * sizeof(uint64_t));
        for (uint32_t counter = 0; counter < reading->harvest->counter_count; counter++) {
            PROTO_PUSH(memory, segment, counts, stats[i].counters[counter]);
            PROTO_PUSH(memory, segment, missed,
                       has_missed ? ((const uint64_t *)(const void *)(fold->heap +
                                                                      stats[i].missed))[counter]
                                  : 0);
        }
        PROTO_PUSH(memory, stored, segments, segment);
    }
    stored->n_slowest =
        read_instances(reading, group, group->slowest, group->slowest_count, &stored->slowest);
    stored->n_picks =
        read_instances(reading, group, group->picks, group->pick_count, &stored->picks);
    stored->pick_weight = group->pick_count ? (double)group->count / group->pick_count : 0;
}

static void add_group(struct reading *reading, const struct transaction_group *group,
                      Stored__Thread *thread)
{
    if (!group->count && !group->never_ended && !group->never_began)
        return;
    Stored__Group *stored = PROTO_NEW(reading->memory, group);
    stored->definition = group->definition;
    stored->has_category = group->category_kind != CATEGORY_NONE;
    if (stored->has_category)
        stored->category = category_name(reading, group);
    stored->never_ended = group->never_ended;
    stored->never_began = group->never_began;
    PROTO_PUSH(reading->memory, thread, groups, stored);
    if (group->point_count < 2)
        return;
    if (group->point_count <= STEP_LIMIT &&
        fold_holds(reading->fold, group->segments,
                   group->point_count * sizeof(struct segment_stats)))
        add_route(reading, group, stored);
    else
        reading->is_whole = false;
}

bool transaction_reader_add(struct harvest *harvest, const struct fold *fold,
                            Stored__Thread *thread)
{
    if (!fold_holds(fold, fold->state->join, sizeof(struct join_state)))
        return !fold->state->join;
    struct reading reading = {
        .harvest = harvest, .memory = &harvest->memory, .fold = fold, .is_whole = true};
    const struct join_state *state = FOLD_AT(fold, join_state, fold->state->join);
    for (uint32_t i = 0; i < TRANSACTION_LIMIT; i++) {
        if (i == thread->n_definitions)
            PROTO_PUSH(reading.memory, thread, definitions, PROTO_NEW(reading.memory, definition));
        thread->definitions[i]->stray_points += state->stray_points[i];
        thread->definitions[i]->evicted += state->evicted[i];
        thread->definitions[i]->early_returns += state->early_returns[i];
    }
    heap_ref ref = state->groups;
    for (heap_ref limit = UINT32_MAX;
         ref < limit && fold_holds(fold, ref, sizeof(struct transaction_group));) {
        add_group(&reading, FOLD_AT(fold, transaction_group, ref), thread);
        limit = ref;
        ref = FOLD_AT(fold, transaction_group, ref)->next;
    }
    free(reading.texts);
    return reading.is_whole && !ref;
}
