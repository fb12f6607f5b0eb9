/* The owning thread's side of a ring.
 *
 * A stub reserves a record with one instruction and completes it a few later. If a signal handler
 * drains the ring in between, it finds a hole, which the interrupted stub will fill afterwards, or
 * never if the handler leaves by siglongjmp. So a hole's slot is not reused, and the ring stays
 * closed for a while, which makes the very next event look at the hole and keeps the order. */
#ifndef RUNTIME_INSIDE_RECORD_RING_H
#define RUNTIME_INSIDE_RECORD_RING_H

#include "runtime/inside/fold/fold.h"

enum {
    RING_HOLE_LIMIT = 4
};

struct ring {
    struct record *records;
    struct record *first; /* the part in use: the longest stretch without a hole */
    struct record *end;
    struct record *holes[RING_HOLE_LIMIT]; /* oldest first */
    uint32_t hole_count;
    uint32_t patience; /* drains for which the ring stays closed, waiting for a hole */
};

/* A cursor above every address, with room for the stubs to go on adding to it. */
#define RING_CLOSED (UINT64_C(1) << 62)

static inline bool ring_is_open(const struct lane_front *front)
{
    return front->cursor < RING_CLOSED && front->limit;
}

void ring_begin(struct ring *ring, struct record *records);

/* The records that are still to be folded. */
struct ring_contents {
    struct record *next;
    const struct record *end;
    bool may_have_holes;
};

/* From here on every stub takes the slow path. */
struct ring_contents ring_close(struct ring *ring, struct lane_front *front, struct fold *fold);
/* Stops at the first record that is later than `ticks`, or unwritten. */
void ring_fold_until(struct ring_contents *contents, struct fold *fold, uint64_t ticks);
void ring_fold_rest(struct ring *ring, struct lane_front *front, struct fold *fold,
                    struct ring_contents contents);

void ring_open(const struct ring *ring, struct lane_front *front);

#endif
