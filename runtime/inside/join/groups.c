#include "runtime/inside/join/groups.h"

#include "runtime/inside/fold/call_tree.h"
#include "runtime/inside/fold/durations.h"

#include <string.h>

enum {
    GROUP_LIMIT = 2048,
    FIRST_PICKS = 16,
    PICK_LIMIT = 4096,
    PICK_BYTES_LIMIT = 16 * 1024 * 1024,
};

#define GROUP(ref) FOLD_AT(join->fold, transaction_group, ref)
#define OPEN(ref) FOLD_AT(join->fold, open_transaction, ref)

static heap_ref add(struct join *join, struct group_key key, uint32_t point_count)
{
    const uint32_t slowest = point_count ? join->slowest : 0;
    const uint32_t segments_size = point_count * (uint32_t)sizeof(struct segment_stats);
    const uint32_t head_size =
        (sizeof(struct transaction_group) + HEAP_ALIGNMENT - 1) & ~(uint32_t)(HEAP_ALIGNMENT - 1);
    const heap_ref ref = fold_allocate(
        join->fold, head_size + segments_size + slowest * transaction_record_size(point_count));
    if (!ref)
        return 0;
    struct join_state *state = join_state(join);
    const uint64_t hash = groups_hash(key);
    *GROUP(ref) = (struct transaction_group){.hash = hash,
                                             .category = key.category,
                                             .slow_threshold = slowest ? -1 : INT64_MAX,
                                             .next = state->groups,
                                             .next_in_bucket = state->group_buckets[hash >> 56],
                                             .segments = ref + head_size,
                                             .slowest = ref + head_size + segments_size,
                                             .slowest_count = slowest,
                                             .definition = key.definition,
                                             .category_kind = key.category_kind,
                                             .point_count = (uint8_t)point_count};
    for (uint32_t i = 0; i < point_count; i++)
        FOLD_AT(join->fold, segment_stats, ref + head_size)[i].durations.min = INT64_MAX;
    state->groups = state->group_buckets[hash >> 56] = ref;
    state->group_count++;
    return ref;
}

/* Every category has this group. One too many becomes CATEGORY_OTHER in `key`. */
static heap_ref group_of_incomplete(struct join *join, struct group_key *key)
{
    struct group_key own = *key;
    own.route_hash = 0;
    heap_ref ref = groups_find(join, own);
    if (!ref && own.category_kind != CATEGORY_NONE &&
        join_state(join)->category_count >= CATEGORY_LIMIT) {
        own.category_kind = key->category_kind = CATEGORY_OTHER;
        own.category = key->category = 0;
        ref = groups_find(join, own);
    }
    join_state(join)->category_count += !ref && own.category_kind != CATEGORY_NONE;
    return ref ? ref : add(join, own, 0);
}

static struct group_key key_of(const struct open_transaction *open)
{
    return (struct group_key){open->route_hash + open->is_cut, open->category, open->category_kind,
                              open->definition};
}

void groups_add_unended(struct join *join, heap_ref transaction)
{
    struct group_key key = key_of(OPEN(transaction));
    const heap_ref group = group_of_incomplete(join, &key);
    if (group)
        GROUP(group)->never_ended++;
    join->fold->lost_events += !group;
}

void groups_add_unbegun(struct join *join, uint32_t definition, enum category_kind kind,
                        uint64_t category)
{
    const heap_ref group = group_of_incomplete(
        join, &(struct group_key){0, category, (uint8_t)kind, (uint8_t)definition});
    if (group)
        GROUP(group)->never_began++;
    join->fold->lost_events += !group;
}

/* Keeps the first step and the last. */
static void drop_route(struct join *join, struct open_transaction *open)
{
    struct step last = *join_step(join->fold, open, open->step_count - 1);
    for (uint32_t i = 1; i + 1 < open->step_count; i++)
        last.hidden += join_step(join->fold, open, i)->hidden;
    last.is_on_same_thread = false;
    open->steps[1] = last;
    open->step_count = 2;
    open->is_cut = true;
    open->route_hash =
        groups_extend_route(groups_extend_route(0, open->steps[0].point), last.point);
}

static __attribute__((noinline)) heap_ref find_or_add_route(struct join *join, heap_ref transaction)
{
    struct group_key key = key_of(OPEN(transaction));
    group_of_incomplete(join, &key);
    heap_ref ref = groups_find(join, key);
    if (!ref && join_state(join)->group_count >= GROUP_LIMIT && OPEN(transaction)->step_count > 2) {
        drop_route(join, OPEN(transaction));
        key.route_hash = key_of(OPEN(transaction)).route_hash;
        ref = groups_find(join, key);
    }
    if (ref || !(ref = add(join, key, OPEN(transaction)->step_count)))
        return ref;
    GROUP(ref)->is_cut = OPEN(transaction)->is_cut;
    for (uint32_t i = 0; i < GROUP(ref)->point_count; i++)
        GROUP(ref)->points[i] = join_step(join->fold, OPEN(transaction), i)->point;
    return ref;
}

static struct transaction_record *record_at(const struct join *join, heap_ref group, heap_ref first,
                                            uint32_t index)
{
    return FOLD_AT(join->fold, transaction_record,
                   first + index * transaction_record_size(GROUP(group)->point_count));
}

static void copy(const struct join *join, struct transaction_record *record,
                 struct open_transaction *open, int64_t duration)
{
    *record = (struct transaction_record){duration, open->key, open->has_key, true};
    for (uint32_t i = 0; i < open->step_count; i++)
        record->steps[i] = *join_step(join->fold, open, i);
}

static struct transaction_record *fastest_kept(const struct join *join, heap_ref group)
{
    struct transaction_record *fastest = record_at(join, group, GROUP(group)->slowest, 0);
    for (uint32_t i = 1; i < GROUP(group)->slowest_count && fastest->is_filled; i++) {
        struct transaction_record *record = record_at(join, group, GROUP(group)->slowest, i);
        fastest = !record->is_filled || record->duration < fastest->duration ? record : fastest;
    }
    return fastest;
}

static void keep_slow(const struct join *join, heap_ref group, heap_ref transaction,
                      int64_t duration)
{
    copy(join, fastest_kept(join, group), OPEN(transaction), duration);
    const struct transaction_record *fastest = fastest_kept(join, group);
    GROUP(group)->slow_threshold = fastest->is_filled ? fastest->duration : -1;
}

static __attribute__((noinline)) void enlarge_picks(struct join *join, heap_ref group)
{
    const uint32_t old_capacity = GROUP(group)->pick_capacity;
    const uint32_t capacity = old_capacity ? 4 * old_capacity : FIRST_PICKS;
    const uint32_t size = transaction_record_size(GROUP(group)->point_count);
    if (capacity > PICK_LIMIT ||
        (old_capacity && join_state(join)->pick_bytes + capacity * size > PICK_BYTES_LIMIT))
        return;
    const heap_ref picks = fold_allocate(join->fold, capacity * size);
    if (!picks)
        return;
    memcpy(join->fold->heap + picks, join->fold->heap + GROUP(group)->picks,
           (size_t)old_capacity * size);
    GROUP(group)->picks = picks;
    GROUP(group)->pick_capacity = capacity;
    join_state(join)->pick_bytes += capacity * size;
}

static uint64_t random_below(const struct join *join, uint64_t bound)
{
    return (uint64_t)((uint128)groups_random(join) * bound >> 64);
}

/* Each transaction is as likely as any other to be in the reservoir of picks. The reservoir may
 * grow only while it still has every one. After that the n-th is due with the chance capacity / n,
 * which a random gap of the inverse length gives. */
static void maybe_pick(struct join *join, heap_ref group, heap_ref transaction, int64_t duration)
{
    const uint64_t earlier = GROUP(group)->count;
    if (earlier == GROUP(group)->pick_capacity)
        enlarge_picks(join, group);
    const uint32_t capacity = GROUP(group)->pick_capacity;
    if (!capacity)
        return;
    const bool is_full = earlier >= capacity;
    copy(join,
         record_at(join, group, GROUP(group)->picks,
                   (uint32_t)(is_full ? random_below(join, capacity) : earlier)),
         OPEN(transaction), duration);
    GROUP(group)->pick_count += !is_full;
    if (is_full)
        GROUP(group)->next_pick =
            earlier + 1 +
            (random_below(join, 2 * (earlier + 1 - capacity)) + random_below(join, capacity)) /
                capacity;
}

/* The heap may move. */
static void add_counters(const struct join *join, heap_ref group, heap_ref transaction)
{
    struct fold *fold = join->fold;
    for (uint32_t i = 1; i < OPEN(transaction)->step_count; i++) {
        const struct step step = *join_step(fold, OPEN(transaction), i);
        const heap_ref ref = GROUP(group)->segments + i * (uint32_t)sizeof(struct segment_stats);
        if (!step.is_on_same_thread)
            continue;
        if (step.missed_counters && !FOLD_AT(fold, segment_stats, ref)->missed) {
            const heap_ref added = fold_allocate(fold, COUNTER_LIMIT * sizeof(uint64_t));
            if (!added)
                continue;
            FOLD_AT(fold, segment_stats, ref)->missed = added;
        }
        struct segment_stats *segment = FOLD_AT(fold, segment_stats, ref);
        const uint64_t *after =
            (const uint64_t *)(void *)(fold->heap + OPEN(transaction)->counters) +
            (size_t)i * join->counter_count;
        const uint64_t *before = after - join->counter_count;
        segment->counted++;
        for (uint32_t counter = 0; counter < join->counter_count; counter++) {
            if (step.missed_counters & 1U << counter)
                ((uint64_t *)(void *)(fold->heap + segment->missed))[counter]++;
            else
                segment->counters[counter] += after[counter] - before[counter];
        }
    }
}

void groups_add_complete(struct join *join, heap_ref transaction)
{
    struct fold *fold = join->fold;
    heap_ref group = groups_find(join, key_of(OPEN(transaction)));
    if (!group && !(group = find_or_add_route(join, transaction))) {
        fold->lost_events++;
        return;
    }
    const heap_ref segments = GROUP(group)->segments;
    const uint32_t step_count = OPEN(transaction)->step_count;
    int64_t duration = 0;
    for (uint32_t i = 1; i < step_count; i++) {
        const int64_t time = step_duration(join_step(fold, OPEN(transaction), i - 1),
                                           join_step(fold, OPEN(transaction), i));
        duration += time;
        /* A lone segment is the whole, and is not stored twice. */
        if (step_count > 2)
            durations_add(fold, fold->heap, segments + i * (uint32_t)sizeof(struct segment_stats),
                          time, 1);
    }
    durations_add(fold, fold->heap, segments, duration, 1);
    if (OPEN(transaction)->counters)
        add_counters(join, group, transaction);
    if (duration > GROUP(group)->slow_threshold)
        keep_slow(join, group, transaction, duration);
    if (GROUP(group)->count >= GROUP(group)->next_pick)
        maybe_pick(join, group, transaction, duration);
    GROUP(group)->count++;
}

void groups_clear(struct join *join)
{
    struct join_state *state = join_state(join);
    for (uint32_t i = 0; i < TRANSACTION_LIMIT; i++)
        state->stray_points[i] = state->evicted[i] = state->early_returns[i] = 0;
    for (heap_ref ref = state->groups; ref; ref = GROUP(ref)->next) {
        struct transaction_group *group = GROUP(ref);
        group->count = group->never_ended = group->never_began = group->next_pick = 0;
        group->pick_count = 0;
        group->slow_threshold = group->slowest_count ? -1 : INT64_MAX;
        for (uint32_t i = 0; i < group->slowest_count; i++)
            record_at(join, ref, group->slowest, i)->is_filled = false;
        for (uint32_t i = 0; i < group->point_count; i++) {
            const heap_ref place = group->segments + i * (uint32_t)sizeof(struct segment_stats);
            struct segment_stats *segment = FOLD_AT(join->fold, segment_stats, place);
            durations_clear(join->fold, place);
            segment->counted = 0;
            memset(segment->counters, 0, sizeof segment->counters);
            if (segment->missed)
                memset(join->fold->heap + segment->missed, 0, COUNTER_LIMIT * sizeof(uint64_t));
        }
    }
}
