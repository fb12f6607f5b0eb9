#include "runtime/harvest/join_rest.h"

#include "runtime/inside/join/merge.h"

#include <string.h>

static int compare_chunks(const void *left_item, const void *right_item)
{
    const struct point_chunk *left = ((const struct stored_chunk *)left_item)->chunk;
    const struct point_chunk *right = ((const struct stored_chunk *)right_item)->chunk;
    return left->queue != right->queue ? COMPARE(left->queue, right->queue)
                                       : COMPARE(left->sequence, right->sequence);
}

/* Leaves only the records that have yet to be joined. */
static void compact(struct point_chunk *chunk)
{
    chunk->count = 0;
    chunk->later = NULL;
    for (uint32_t i = 0; i < POINT_CHUNK_RECORDS; i++)
        if (chunk->records[i].site)
            chunk->records[chunk->count++] = chunk->records[i];
    memset(chunk->records + chunk->count, 0,
           (POINT_CHUNK_RECORDS - chunk->count) * sizeof *chunk->records);
}

static void adopt_queues(struct join *join, const struct fold *stored, heap_ref ref)
{
    for (heap_ref limit = UINT32_MAX;
         ref < limit && fold_holds(stored, ref, sizeof(struct queue_state));) {
        struct queue_state queue = *FOLD_AT(stored, queue_state, ref);
        limit = ref;
        ref = queue.next;
        const heap_ref added = join_add_queue(join, queue.queue);
        queue.next = FOLD_AT(join->fold, queue_state, added)->next;
        queue.remembered_count =
            queue.remembered_count <= REMEMBERED_LIMIT ? queue.remembered_count : 0;
        for (uint32_t i = 0; i < TRANSACTION_LIMIT; i++)
            queue.current[i].transaction = 0;
        const heap_ref waits = queue.whole_since;
        queue.whole_since = 0;
        *FOLD_AT(join->fold, queue_state, added) = queue;
        const bool has_waits = fold_holds(stored, waits, COUNTER_LIMIT * sizeof(uint64_t));
        for (uint32_t i = 0; has_waits && i < COUNTER_LIMIT; i++)
            join_note_wait(join, added, i, ((const uint64_t *)(void *)(stored->heap + waits))[i]);
    }
}

static void adopt_transaction(struct join *join, const struct fold *stored,
                              struct open_transaction *open)
{
    const bool has_steps =
        open->step_count <= INLINE_STEPS ||
        (open->step_count <= STEP_LIMIT &&
         fold_holds(stored, open->more_steps, (STEP_LIMIT - INLINE_STEPS) * sizeof(struct step)));
    if (!open->serial || !has_steps)
        return;
    struct step steps[STEP_LIMIT];
    for (uint32_t i = 0; i < open->step_count; i++)
        steps[i] = *join_step(stored, open, i);
    const bool has_counters =
        fold_holds(stored, open->counters, sizeof(uint64_t) * STEP_LIMIT * join->counter_count);
    join_adopt(join, open, steps,
               has_counters ? (const void *)(stored->heap + open->counters) : NULL);
}

static heap_ref state_of(const struct join *join, uint64_t queue)
{
    heap_ref ref = join_state(join)->queues;
    while (ref && FOLD_AT(join->fold, queue_state, ref)->queue != queue)
        ref = FOLD_AT(join->fold, queue_state, ref)->next;
    return ref;
}

static void join_chunks(struct join *join, stored_chunk_array *chunks)
{
    struct queue_reader *readers = xcalloc(chunks->count + 1, sizeof *readers);
    struct queue_reader *latest = NULL;
    struct point_chunk *before = NULL;
    ARRAY_SORT(*chunks, compare_chunks);
    ARRAY_EACH (stored, *chunks) {
        struct point_chunk *chunk = stored->chunk;
        compact(chunk);
        if (!chunk->count)
            continue;
        if (before && before->queue == chunk->queue) {
            before->later = chunk;
        } else {
            struct queue_reader *added = latest ? latest + 1 : readers;
            *added = (struct queue_reader){.next = latest,
                                           .chunk = chunk,
                                           .id = chunk->queue,
                                           .state = state_of(join, chunk->queue)};
            latest = added;
        }
        before = chunk;
    }
    merge_queues(join, latest, UINT64_MAX, true);
    free(readers);
}

void join_rest(const struct profile_header *header, struct recorder_copy *copy, struct fold *rest)
{
    const struct fold *stored = &copy->fold;
    const struct recording_settings *settings = &header->settings;
    struct join join = {.fold = rest,
                        .point_cost = header->costs.point,
                        .counter_count = settings->counters.count % (COUNTER_LIMIT + 1),
                        .slowest = settings->slowest % (SLOWEST_LIMIT + 1),
                        .reset_at = header->reset_at};
    if (!fold_holds(stored, stored->state->join, sizeof(struct join_state)) || !join_begin(&join))
        return;
    const struct join_state *state = FOLD_AT(stored, join_state, stored->state->join);
    adopt_queues(&join, stored, state->queues);
    heap_ref ref = state->transactions;
    for (heap_ref limit = UINT32_MAX;
         ref < limit && fold_holds(stored, ref, sizeof(struct open_transaction));) {
        adopt_transaction(&join, stored, FOLD_AT(stored, open_transaction, ref));
        limit = ref;
        ref = FOLD_AT(stored, open_transaction, ref)->older;
    }
    join_state(&join)->serial = state->serial;
    rest->state->reset_at = stored->state->reset_at;
    join_chunks(&join, &copy->point_chunks);
    join_finish(&join);
}
