#include "runtime/inside/join/join.h"

#include "runtime/inside/fold/call_tree.h"
#include "runtime/inside/join/groups.h"
#include "runtime/inside/join/open_table.h"
#include "runtime/inside/join/whole.h"

#include <string.h>

#define OPEN(ref) FOLD_AT(join->fold, open_transaction, ref)
#define QUEUE(ref) FOLD_AT(join->fold, queue_state, ref)

struct hit {
    uint64_t ticks;
    uint64_t key;
    uint64_t by;
    uint32_t point; /* with its flags */
    uint32_t definition;
    heap_ref queue;
};

bool join_begin(struct join *join)
{
    join->state = fold_allocate(join->fold, sizeof(struct join_state));
    if (!join->state || !open_table_begin(join))
        return false;
    join->fold->state->join = join->state;
    return true;
}

heap_ref join_add_queue(struct join *join, uint64_t queue)
{
    const heap_ref ref = fold_allocate(join->fold, sizeof(struct queue_state));
    if (ref) {
        QUEUE(ref)->queue = queue;
        QUEUE(ref)->next = join_state(join)->queues;
        join_state(join)->queues = ref;
    }
    return ref;
}

/* The transaction that this thread's latest point of the definition belonged to, if it is open. */
static inline heap_ref current_of(const struct join *join, const struct hit *hit)
{
    const struct queue_state *queue = QUEUE(hit->queue);
    const heap_ref ref = queue->current[hit->definition].transaction;
    return ref && OPEN(ref)->serial == queue->current[hit->definition].serial ? ref : 0;
}

static inline heap_ref open_new(struct join *join, uint32_t definition)
{
    if (!join_state(join)->free_transactions && !open_table_make_room(join))
        return 0;
    struct join_state *state = join_state(join);
    const heap_ref ref = state->free_transactions;
    struct open_transaction *open = OPEN(ref);
    state->free_transactions = open->next;
    open->category = open->route_hash = open->queue = open->key = 0;
    open->definition = (uint8_t)definition;
    open->category_kind = open->has_key = open->is_cut = 0;
    open->step_count = 0;
    open->serial = ++state->serial;
    return ref;
}

static void give_up(struct join *join, heap_ref ref)
{
    groups_add_unended(join, ref);
    open_table_remove(join, ref);
}

static inline heap_ref begin(struct join *join, const struct hit *hit)
{
    /* One that has a key may go on elsewhere while its thread begins the next. */
    const heap_ref current = current_of(join, hit);
    if (current && !OPEN(current)->has_key)
        give_up(join, current);
    const heap_ref same_key =
        hit->point & POINT_HAS_KEY ? open_table_find(join, hit->definition, hit->key) : 0;
    if (same_key)
        give_up(join, same_key);
    const heap_ref ref = open_new(join, hit->definition);
    if (ref && hit->point & POINT_HAS_KEY)
        open_table_set_key(join, ref, hit->key);
    return ref;
}

static inline heap_ref find(struct join *join, const struct hit *hit)
{
    const heap_ref current = current_of(join, hit);
    if (!(hit->point & POINT_HAS_KEY))
        return current;
    const heap_ref found = open_table_find(join, hit->definition, hit->key);
    if (!(hit->point & POINT_GIVES_KEY) || !current || OPEN(current)->has_key)
        return found;
    /* The first point with a key names the transaction that its thread has begun. */
    if (found)
        give_up(join, found);
    open_table_set_key(join, current, hit->key);
    return current;
}

/* Returns false if there is no room for another step. */
static __attribute__((noinline)) bool extend(struct join *join, heap_ref ref, bool is_last)
{
    if (!OPEN(ref)->more_steps && OPEN(ref)->step_count >= INLINE_STEPS - 1) {
        const heap_ref more =
            fold_allocate(join->fold, (STEP_LIMIT - INLINE_STEPS) * sizeof(struct step));
        OPEN(ref)->more_steps = more;
    }
    if (!OPEN(ref)->counters && join->counter_count) {
        const heap_ref counters = fold_allocate(join->fold, STEP_LIMIT * join->counter_count *
                                                                (uint32_t)sizeof(uint64_t));
        OPEN(ref)->counters = counters;
    }
    return is_last ||
           OPEN(ref)->step_count + 1 < (OPEN(ref)->more_steps ? STEP_LIMIT : INLINE_STEPS);
}

static uint64_t *counters_at(const struct join *join, heap_ref ref, uint32_t step)
{
    return (uint64_t *)(void *)(join->fold->heap + OPEN(ref)->counters) +
           (size_t)step * join->counter_count;
}

static uint16_t missed_since(const struct join *join, const struct queue_state *queue,
                             const uint64_t *stamps)
{
    const uint64_t *whole_since = (const uint64_t *)(void *)(join->fold->heap + queue->whole_since);
    uint32_t missed = 0;
    for (uint32_t i = 0; queue->whole_since && i < join->counter_count; i++)
        missed |= stamps[i] < whole_since[i] ? 1U << i : 0;
    return (uint16_t)missed;
}

void join_note_wait(struct join *join, heap_ref queue, uint32_t counter, uint64_t whole_since)
{
    if (!QUEUE(queue)->whole_since) {
        const heap_ref added = fold_allocate(join->fold, COUNTER_LIMIT * sizeof(uint64_t));
        QUEUE(queue)->whole_since = added;
    }
    if (QUEUE(queue)->whole_since)
        ((uint64_t *)(void *)(join->fold->heap + QUEUE(queue)->whole_since))[counter] = whole_since;
    else
        join->fold->lost_events++;
}

static inline void add_step(struct join *join, heap_ref ref, const struct hit *hit)
{
    const bool has_room = (OPEN(ref)->step_count < INLINE_STEPS - 1 && !join->counter_count) ||
                          extend(join, ref, hit->point & POINT_IS_LAST);
    struct open_transaction *open = OPEN(ref);
    struct queue_state *queue = QUEUE(hit->queue);
    queue->current[hit->definition].transaction = ref;
    queue->current[hit->definition].serial = open->serial;
    if (join_category_kind(hit->point, hit->by) != CATEGORY_NONE) {
        open->category = hit->by;
        open->category_kind = (uint8_t)join_category_kind(hit->point, hit->by);
    }
    open->is_cut |= !has_room;
    if (!has_room)
        return;
    const bool is_on_same_thread = open->queue == queue->queue;
    const uint32_t point = hit->point % POINT_LIMIT;
    uint16_t missed = 0;
    if (open->counters) {
        memcpy(counters_at(join, ref, open->step_count), queue->counters,
               join->counter_count * sizeof *queue->counters);
        if (open->step_count)
            missed = missed_since(join, queue, counters_at(join, ref, open->step_count - 1));
    }
    *join_step(join->fold, open, open->step_count++) =
        (struct step){.ticks = hit->ticks,
                      .hidden = is_on_same_thread ? queue->hidden - open->hidden : 0,
                      .tid = queue->tid,
                      .point = (uint8_t)point,
                      .is_on_same_thread = is_on_same_thread,
                      .missed_counters = missed};
    open->route_hash = groups_extend_route(open->route_hash, point);
    open->queue = queue->queue;
    open->hidden = queue->hidden;
}

static void pass_by(struct join *join, const struct hit *hit)
{
    const enum category_kind kind = join_category_kind(hit->point, hit->by);
    QUEUE(hit->queue)->current[hit->definition].transaction = 0;
    if (hit->point % POINT_LIMIT == 0)
        join->fold->lost_events++;
    else if (hit->point & POINT_IS_LAST)
        groups_add_unbegun(join, hit->definition, kind, kind == CATEGORY_NONE ? 0 : hit->by);
    else
        join_state(join)->stray_points[hit->definition]++;
}

static inline void join_hit(struct join *join, const struct hit *hit)
{
    const heap_ref ref = hit->point % POINT_LIMIT == 0 ? begin(join, hit) : find(join, hit);
    if (!ref) {
        pass_by(join, hit);
        return;
    }
    add_step(join, ref, hit);
    if (hit->point & POINT_IS_LAST && OPEN(ref)->step_count > 1) {
        groups_add_complete(join, ref);
        open_table_remove(join, ref);
    }
}

static void remember(struct queue_state *queue, const struct point_record *record)
{
    const uint32_t point = site_function(record->site) % POINT_ID_LIMIT;
    /* Entries at or below this one's stack have been left, unless they are its own other points. */
    uint32_t count = 0;
    for (uint32_t i = queue->remembered_count == REMEMBERED_LIMIT; i < queue->remembered_count;
         i++) {
        const struct remembered_values old = queue->remembered[i];
        if ((int32_t)(old.stack - record->stack) > 0 ||
            (old.stack == record->stack && old.point != point))
            queue->remembered[count++] = old;
    }
    queue->remembered[count] =
        (struct remembered_values){record->key, record->by, record->stack, point};
    queue->remembered_count = count + 1;
}

static void recall(const struct queue_state *queue, uint32_t stack, struct hit *hit)
{
    struct remembered_values values = {.key = VALUE_UNREADABLE, .by = VALUE_UNREADABLE};
    for (uint32_t i = 0; i < queue->remembered_count; i++)
        if (queue->remembered[i].stack == stack &&
            queue->remembered[i].point == hit->point % POINT_ID_LIMIT)
            values = queue->remembered[i];
    hit->key = hit->point & POINT_RECALLS_KEY ? values.key : hit->key;
    hit->by = hit->point & POINT_RECALLS_BY ? values.by : hit->by;
}

struct point_record *join_records(struct join *join, heap_ref queue, struct point_record *record,
                                  const struct point_record *end, uint64_t ticks)
{
    for (uint32_t site = 0; record < end &&
                            (site = __atomic_load_n(&record->site, __ATOMIC_ACQUIRE)) != 0 &&
                            record->ticks <= ticks;) {
        if (site_kind(site) == EVENT_POINT) {
            struct hit hit = {record->ticks,
                              record->key,
                              record->by,
                              site_function(site),
                              join_definition(site_function(site)),
                              queue};
            struct point_record *next = hit.point % POINT_LIMIT == 0 && !current_of(join, &hit)
                                            ? whole_join(join, queue, record, end, ticks)
                                            : record;
            if (next != record) {
                record = next;
                continue;
            }
            QUEUE(queue)->hidden += join->point_cost;
            if (hit.point & POINT_IS_EARLY)
                join_state(join)->early_returns[hit.definition]++;
            if (hit.point & (POINT_RECALLS_KEY | POINT_RECALLS_BY))
                recall(QUEUE(queue), record->stack, &hit);
            join_hit(join, &hit);
        } else if (site_kind(site) == EVENT_REMEMBER) {
            QUEUE(queue)->hidden += join->point_cost;
            remember(QUEUE(queue), record);
        } else if (site_function(site) == NOTICE_PAUSE) {
            QUEUE(queue)->hidden += record->key;
        } else {
            const uint32_t counter = (site_function(site) - NOTICE_COUNTER) % COUNTER_LIMIT;
            QUEUE(queue)->counters[counter] = record->key;
            if (record->by)
                join_note_wait(join, queue, counter, record->by);
        }
        record++->site = 0;
    }
    return record;
}

void join_adopt(struct join *join, const struct open_transaction *open, const struct step *steps,
                const uint64_t *counters)
{
    const uint32_t definition = open->definition % TRANSACTION_LIMIT;
    const heap_ref ref = open_new(join, definition);
    for (uint32_t i = 0; ref && i < open->step_count && extend(join, ref, false); i++) {
        if (OPEN(ref)->counters && counters)
            memcpy(counters_at(join, ref, i), counters + (size_t)i * join->counter_count,
                   join->counter_count * sizeof *counters);
        *join_step(join->fold, OPEN(ref), OPEN(ref)->step_count++) = steps[i];
        OPEN(ref)->route_hash = groups_extend_route(OPEN(ref)->route_hash, steps[i].point);
    }
    if (!ref)
        return;
    struct open_transaction *adopted = OPEN(ref);
    adopted->serial = open->serial;
    adopted->category = open->category;
    adopted->category_kind = open->category_kind;
    adopted->is_cut = open->is_cut != 0;
    adopted->queue = open->queue;
    adopted->hidden = open->hidden;
    if (open->has_key)
        open_table_set_key(join, ref, open->key);
    for (heap_ref queue = join_state(join)->queues; queue; queue = QUEUE(queue)->next)
        if (QUEUE(queue)->current[definition].serial == open->serial)
            QUEUE(queue)->current[definition].transaction = ref;
}

void join_finish(struct join *join)
{
    for (heap_ref ref = join_state(join)->transactions; ref; ref = OPEN(ref)->older)
        if (OPEN(ref)->serial)
            give_up(join, ref);
}
