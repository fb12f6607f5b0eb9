#include "runtime/profile/join_rest.h"

#include "runtime/transactions/merge.h"

#include <string.h>

void join_rest_free(struct stored_chunks *chunks)
{
    ARRAY_EACH (chunk, chunks->all)
        free(*chunk);
    free(chunks->all.items);
    *chunks = (struct stored_chunks){0};
}

static int compare_chunks(const void *left_item, const void *right_item)
{
    const struct point_chunk *left = *(struct point_chunk *const *)left_item;
    const struct point_chunk *right = *(struct point_chunk *const *)right_item;
    return left->queue != right->queue ? COMPARE(left->queue, right->queue)
                                       : COMPARE(left->sequence, right->sequence);
}

bool join_rest_read(struct probe_file *file, const struct recorder_block *recorder,
                    struct stored_chunks *chunks)
{
    static struct point_chunk chunk;
    join_rest_free(chunks);
    uint64_t steps_left = file->length / sizeof chunk + 1024; /* it may be growing */
    for (uint64_t offset = recorder->point_chunks; offset; offset = chunk.next) {
        if (!steps_left-- || !probe_file_read(file, offset, &chunk, sizeof chunk))
            return probe_file_damaged(file, "a queue of points is broken");
        chunk.count = 0;
        chunk.later = NULL;
        for (uint32_t i = 0; i < POINT_CHUNK_RECORDS; i++)
            if (chunk.records[i].site)
                chunk.records[chunk.count++] = chunk.records[i];
        memset(chunk.records + chunk.count, 0,
               (POINT_CHUNK_RECORDS - chunk.count) * sizeof *chunk.records);
        if (chunk.count)
            ARRAY_PUSH(chunks->all, xmemdup(&chunk, sizeof chunk, sizeof chunk));
    }
    ARRAY_SORT(chunks->all, compare_chunks);
    return true;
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
        *FOLD_AT(join->fold, queue_state, added) = queue;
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

static void join_chunks(struct join *join, struct stored_chunks *chunks)
{
    struct queue_reader *readers = xcalloc(chunks->all.count + 1, sizeof *readers);
    struct queue_reader *latest = NULL;
    ARRAY_EACH (chunk, chunks->all) {
        if (latest && latest->id == (*chunk)->queue) {
            chunk[-1]->later = *chunk;
            continue;
        }
        struct queue_reader *added = latest ? latest + 1 : readers;
        *added = (struct queue_reader){.next = latest,
                                       .chunk = *chunk,
                                       .id = (*chunk)->queue,
                                       .state = state_of(join, (*chunk)->queue)};
        latest = added;
    }
    merge_queues(join, latest, UINT64_MAX, true);
    free(readers);
}

void join_rest(const struct profile_header *header, const struct fold *stored,
               struct stored_chunks *chunks, struct fold *rest)
{
    const struct recording_settings *settings = &header->settings;
    struct join join = {.fold = rest,
                        .point_cost = header->costs.point,
                        .counter_count = settings->counters.count % (COUNTER_LIMIT + 1),
                        .slowest = settings->slowest % (SLOWEST_LIMIT + 1)};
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
    join_chunks(&join, chunks);
    join_finish(&join);
}
