#include "runtime/inside/record/point_queue.h"

#include "runtime/inside/record/lane.h"
#include "runtime/inside/record/store.h"
#include "runtime/inside/system/clock.h"
#include "runtime/inside/system/system.h"

enum {
    /* Beyond this a thread gives the joiner, which may have been preempted, some turns on the CPU.
     */
    BACKLOG_CHUNKS = 16,
    NAP_NS = 50 * 1000,
    NAP_LIMIT = 200,
    CHUNK_LIMIT = 16 * 1024,
    STOCK_BYTES = 1024 * 1024,
};

static bool begin_joiner(struct joiner *joiner, struct process *process)
{
    struct lane *lane = lane_create(process);
    const struct profile_header *header = store_header();
    *joiner = (struct joiner){.lane = lane,
                              .join = {.fold = lane ? &lane->fold : NULL,
                                       .point_cost = header->costs.point,
                                       .counter_count = header->settings.counters.count,
                                       .slowest = header->settings.slowest}};
    return lane && join_begin(&joiner->join);
}

static bool find_joiner(struct lane *lane)
{
    struct point_queue *queue = &lane->points;
    struct joiner **shared = &lane->process->joiner;
    struct joiner *joiner = __atomic_load_n(shared, __ATOMIC_ACQUIRE);
    if (!joiner && !begin_joiner(&queue->own_joiner, lane->process))
        return false;
    if (!joiner && store_header()->settings.has_keys)
        __atomic_compare_exchange_n(shared, &joiner, &queue->own_joiner, false, __ATOMIC_RELEASE,
                                    __ATOMIC_ACQUIRE);
    queue->joiner = joiner ? joiner : &queue->own_joiner;
    return true;
}

static bool try_joining(struct joiner *joiner)
{
    if (__atomic_exchange_n(&joiner->is_busy, true, __ATOMIC_ACQUIRE))
        return false;
    struct lane *lane = joiner->lane;
    joiner->join.reset_at = __atomic_load_n(&store_header()->reset_at, __ATOMIC_RELAXED);
    const uint64_t ticks = clock_ticks(store_header()->clock_source);
    arch_order_clock_then_loads(); /* no queue is looked at before that moment */
    lane_begin_change(lane);
    merge_queues(&joiner->join, __atomic_load_n(&joiner->readers, __ATOMIC_ACQUIRE), ticks, false);
    lane_end_change(lane);
    if (lane->fold.lost_events)
        store_count_lost(lane->fold.lost_events);
    lane->fold.lost_events = 0;
    __atomic_store_n(&joiner->is_busy, false, __ATOMIC_RELEASE);
    return true;
}

static uint64_t backlog(const struct point_queue *queue)
{
    return queue->newest->sequence -
           __atomic_load_n(&queue->reader.chunk, __ATOMIC_ACQUIRE)->sequence;
}

static void join_or_wait(struct point_queue *queue)
{
    for (int naps = 0; !try_joining(queue->joiner) && backlog(queue) >= BACKLOG_CHUNKS &&
                       naps < NAP_LIMIT && !store_is_sandboxed();
         naps++)
        system_nap(NAP_NS);
}

static struct point_chunk *take_chunk(struct point_queue *queue)
{
    const struct point_chunk *in_use = __atomic_load_n(&queue->reader.chunk, __ATOMIC_ACQUIRE);
    while (queue->oldest != in_use) {
        struct point_chunk *chunk = queue->oldest;
        queue->oldest = chunk->later;
        if (!chunk->has_hole)
            return chunk;
    }
    uint64_t offset = 0;
    struct point_chunk *chunk = store_has_failed() || (in_use && backlog(queue) > CHUNK_LIMIT)
                                    ? NULL
                                    : store_block(POINT_CHUNK_BYTES, &offset);
    if (chunk)
        store_link(&queue->joiner->lane->recorder->point_chunks, &chunk->next, offset);
    return chunk;
}

static void add_reader(struct point_queue *queue, struct point_chunk *first)
{
    struct queue_reader **readers = &queue->joiner->readers;
    queue->oldest = first;
    queue->reader = (struct queue_reader){
        .next = __atomic_load_n(readers, __ATOMIC_RELAXED), .chunk = first, .id = first->queue};
    while (!__atomic_compare_exchange_n(readers, &queue->reader.next, &queue->reader, false,
                                        __ATOMIC_RELEASE, __ATOMIC_RELAXED))
        continue;
    if (queue->reader.next) {
        ((struct lane *)queue->reader.id)->front.fences_points = UINT64_MAX;
        ((struct lane *)queue->reader.next->id)->front.fences_points = UINT64_MAX;
    }
}

void point_queue_close(struct lane *lane)
{
    if (!lane->front.point_distance)
        return;
    lane->front.point_distance = 0;
    /* An interrupted stub may still know the chunk, so its cursor is moved past the end too. */
    struct point_chunk *chunk = lane->points.newest;
    const int64_t place = (int64_t)arch_local_add(&chunk->cursor, sizeof chunk->records);
    const uint64_t unused = place < 0 ? (uint64_t)-place / sizeof *chunk->records : 0;
    chunk->count = (uint32_t)(POINT_CHUNK_RECORDS - unused);
}

static void open_chunk(struct lane_front *front, struct point_chunk *chunk)
{
    signal_fence(); /* a stub that knows it from an earlier use is let in by the cursor */
    chunk->cursor = 0 - sizeof chunk->records;
    signal_fence();
    front->point_distance = (intptr_t)&chunk->cursor - (intptr_t)&front->no_point_cursor;
}

void point_queue_lend(struct lane *lane, struct point_chunk *chunk)
{
    if (chunk)
        open_chunk(&lane->front, chunk);
    else
        lane->front.point_distance = 0;
}

static bool turn(struct lane *lane)
{
    struct point_queue *queue = &lane->points;
    point_queue_close(lane);
    if (!queue->joiner && (store_has_failed() || !find_joiner(lane)))
        return false;
    if (queue->newest)
        join_or_wait(queue);
    struct point_chunk *chunk = take_chunk(queue);
    if (!chunk)
        return false;
    chunk->later = NULL;
    chunk->queue = (uintptr_t)lane;
    chunk->sequence = queue->newest ? queue->newest->sequence + 1 : 0;
    chunk->tid = lane->fold.tid;
    if (queue->newest)
        __atomic_store_n(&queue->newest->later, chunk, __ATOMIC_RELEASE);
    else
        add_reader(queue, chunk);
    queue->newest = chunk;
    open_chunk(&lane->front, chunk);
    return true;
}

static bool try_adding(struct lane_front *front, const struct point_record *record)
{
    const intptr_t cursor = (intptr_t)&front->no_point_cursor +
                            __atomic_load_n(&front->point_distance, __ATOMIC_RELAXED);
    const int64_t place = (int64_t)arch_local_add((uint64_t *)cursor, sizeof *record);
    if (place >= 0)
        return false;
    struct point_record *slot = (struct point_record *)(cursor + POINT_CURSOR_REACH + place);
    *slot = (struct point_record){record->ticks, record->key, record->by, record->stack, 0};
    __atomic_store_n(&slot->site, record->site, __ATOMIC_RELEASE);
    return true;
}

bool point_queue_add(struct lane *lane, const struct point_record *record)
{
    if (try_adding(&lane->front, record))
        return true;
    if (lane->points.is_turning)
        return false;
    /* A handler that jumped out of here would leave the joiner busy for good. */
    const bool may_call_system = !store_is_sandboxed();
    const uint64_t mask = may_call_system ? system_block_signals() : 0;
    lane->points.is_turning = true;
    const bool is_added =
        try_adding(&lane->front, record) || (turn(lane) && try_adding(&lane->front, record));
    lane->points.is_turning = false;
    if (may_call_system)
        system_restore_signals(mask);
    return is_added;
}

void point_queue_stock_up(struct lane *lane)
{
    for (int i = 0; i < 2; i++) {
        point_queue_close(lane);
        point_queue_add(lane,
                        &(struct point_record){.site = site_make(NOTICE_PAUSE, EVENT_NOTICE)});
    }
    struct fold *fold = lane->points.joiner ? lane->points.joiner->join.fold : NULL;
    if (fold && !__atomic_exchange_n(&lane->points.joiner->is_busy, true, __ATOMIC_ACQUIRE)) {
        fold->grow(fold, fold->heap_size + STOCK_BYTES);
        __atomic_store_n(&lane->points.joiner->is_busy, false, __ATOMIC_RELEASE);
    }
}
