#include "runtime/inside/record/ring.h"

#include "runtime/inside/journal/format.h"
#include "runtime/inside/system/syscall.h"

enum {
    HOLE_PATIENCE = 16 * 1024
};

void ring_begin(struct ring *ring, struct record *records)
{
    *ring = (struct ring){.records = records, .first = records, .end = records + RING_RECORDS};
}

static void choose_stretch(struct ring *ring)
{
    ring->first = ring->end = ring->records;
    for (uint32_t i = 0; i <= ring->hole_count; i++) {
        struct record *first = i < ring->hole_count ? ring->holes[i] + 1 : ring->records;
        struct record *end = ring->records + RING_RECORDS;
        for (uint32_t j = 0; j < ring->hole_count; j++)
            if (ring->holes[j] >= first && ring->holes[j] < end)
                end = ring->holes[j];
        if (end - first > ring->end - ring->first) {
            ring->first = first;
            ring->end = end;
        }
    }
}

static void forget_hole(struct ring *ring, uint32_t index)
{
    ring->hole_count--;
    for (uint32_t i = index; i < ring->hole_count; i++)
        ring->holes[i] = ring->holes[i + 1];
}

static void fold_filled_holes(struct ring *ring, struct fold *fold)
{
    /* The innermost interrupted stub is the first to go on. */
    for (uint32_t i = ring->hole_count; i-- > 0;) {
        struct record *hole = ring->holes[i];
        if (!hole->site)
            continue;
        if (ring->patience)
            fold_records(fold, hole, hole + 1);
        else
            fold_late_record(fold, hole);
        hole->site = 0;
        forget_hole(ring, i);
        choose_stretch(ring);
    }
    ring->patience = ring->hole_count ? ring->patience - (ring->patience > 0) : 0;
}

struct ring_contents ring_close(struct ring *ring, struct lane_front *front, struct fold *fold)
{
    /* One step, or a handler could add records between the read and the write. */
    uint64_t cursor = RING_CLOSED;
    if (front->cursor < RING_CLOSED)
        cursor = arch_local_add(&front->cursor, RING_CLOSED);

    /* A closed ring that still has a limit is one whose last fold was abandoned. */
    const struct ring_contents contents = {
        .next = ring->first,
        .end = (const struct record *)(cursor < front->limit ? cursor : front->limit),
        .may_have_holes = cursor < RING_CLOSED};
    if (ring->hole_count)
        fold_filled_holes(ring, fold);
    return contents;
}

void ring_fold_until(struct ring_contents *contents, struct fold *fold, uint64_t ticks)
{
    const struct record *end = contents->next;
    while (end < contents->end && end->site &&
           (end->ticks <= ticks || site_kind(end->site) == EVENT_VALUE))
        end++;
    contents->next = fold_records(fold, contents->next, end);
}

void ring_fold_rest(struct ring *ring, struct lane_front *front, struct fold *fold,
                    struct ring_contents contents)
{
    struct record *record = contents.next;
    while (record < contents.end &&
           (record = fold_records(fold, record, contents.end)) < contents.end) {
        if (contents.may_have_holes) {
            if (ring->hole_count == RING_HOLE_LIMIT)
                forget_hole(ring, 0);
            ring->holes[ring->hole_count] = record;
            signal_fence(); /* this may be abandoned at any instruction */
            ring->hole_count++;
            ring->patience = HOLE_PATIENCE;
            choose_stretch(ring);
        }
        record++;
    }
    signal_fence();
    front->limit = 0;
}

void ring_open(const struct ring *ring, struct lane_front *front)
{
    if (ring->patience)
        return;
    front->limit = (uint64_t)ring->end;
    signal_fence(); /* stubs are let in by the cursor */
    front->cursor = (uint64_t)ring->first;
}
