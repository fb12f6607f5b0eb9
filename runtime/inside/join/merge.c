#include "runtime/inside/join/merge.h"

#include "runtime/inside/join/groups.h"

#include <string.h>

enum {
    HOLE_PATIENCE = 16
};

enum head {
    HEAD_NONE,
    HEAD_READY,
    HEAD_HOLE, /* unwritten, though later ones are written */
};

static struct point_chunk *later_chunk(const struct point_chunk *chunk)
{
    return __atomic_load_n(&chunk->later, __ATOMIC_ACQUIRE);
}

static bool is_written(const struct point_chunk *chunk, uint32_t index)
{
    return index < POINT_CHUNK_RECORDS &&
           __atomic_load_n(&chunk->records[index].site, __ATOMIC_ACQUIRE);
}

static enum head find_head(struct queue_reader *reader)
{
    struct point_chunk *later = NULL;
    while ((later = later_chunk(reader->chunk)) != NULL && reader->index >= reader->chunk->count) {
        reader->index = 0;
        __atomic_store_n(&reader->chunk, later, __ATOMIC_RELEASE);
    }
    /* Read in this order, the thread's ordinary progress never looks like a hole. */
    const bool has_more = later || is_written(reader->chunk, reader->index + 1);
    if (!is_written(reader->chunk, reader->index))
        return has_more ? HEAD_HOLE : HEAD_NONE;
    reader->head_ticks = reader->chunk->records[reader->index].ticks;
    reader->waits = 0;
    return HEAD_READY;
}

static enum head find_head_past_holes(struct queue_reader *reader, bool is_final)
{
    enum head head = find_head(reader);
    for (; head == HEAD_HOLE && (is_final || ++reader->waits > HOLE_PATIENCE);
         head = find_head(reader)) {
        reader->chunk->has_hole = true;
        reader->index++;
    }
    return head;
}

static void join_run(struct join *join, struct queue_reader *reader, uint64_t ticks)
{
    struct queue_state *state = FOLD_AT(join->fold, queue_state, reader->state);
    if (state->tid != reader->chunk->tid) {
        memset(state->current, 0, sizeof state->current);
        state->remembered_count = 0;
        state->tid = reader->chunk->tid;
    }
    struct point_record *records = reader->chunk->records;
    reader->index = (uint32_t)(join_records(join, reader->state, records + reader->index,
                                            records + POINT_CHUNK_RECORDS, ticks) -
                               records);
}

static void insert(struct queue_reader **ready, struct queue_reader *reader)
{
    while (*ready && (*ready)->head_ticks <= reader->head_ticks)
        ready = &(*ready)->next_ready;
    reader->next_ready = *ready;
    *ready = reader;
}

/* Returns false if the queue has a hole, behind which nothing can be put in order. */
static bool offer(struct join *join, struct queue_reader **ready, struct queue_reader *reader,
                  uint64_t ticks, bool is_final)
{
    const enum head head = find_head_past_holes(reader, is_final);
    if (head != HEAD_READY || reader->head_ticks > ticks)
        return head != HEAD_HOLE;
    if (!reader->state)
        reader->state = join_add_queue(join, reader->id);
    if (reader->state)
        insert(ready, reader);
    return true;
}

static void merge_until(struct join *join, struct queue_reader *readers, uint64_t ticks,
                        bool is_final)
{
    struct queue_reader *ready = NULL;
    for (; readers; readers = readers->next)
        if (!offer(join, &ready, readers, ticks, is_final))
            return;
    while (ready) {
        struct queue_reader *earliest = ready;
        ready = ready->next_ready;
        join_run(join, earliest, ready ? ready->head_ticks : ticks);
        if (!offer(join, &ready, earliest, ticks, is_final))
            return;
    }
}

void merge_queues(struct join *join, struct queue_reader *readers, uint64_t ticks, bool is_final)
{
    if (join->fold->state->reset_at != join->reset_at) {
        merge_until(join, readers, join->reset_at, is_final);
        groups_clear(join);
        join->fold->state->reset_at = join->reset_at;
    }
    merge_until(join, readers, ticks, is_final);
}
