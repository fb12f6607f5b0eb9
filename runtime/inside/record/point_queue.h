/* A thread's end of its queue of points, and the joiners that empty such queues.
 *
 * A thread whose chunk is full takes another, and joins what all queues hold unless another thread
 * is doing so. Without keys no two threads meet, and each has a joiner of its own. */
#ifndef RUNTIME_INSIDE_RECORD_POINT_QUEUE_H
#define RUNTIME_INSIDE_RECORD_POINT_QUEUE_H

#include "runtime/inside/join/merge.h"

struct lane;

struct joiner {
    struct lane *lane; /* that no thread has */
    struct join join;
    struct queue_reader *readers;
    bool is_busy;
};

struct point_queue {
    struct queue_reader reader;
    struct joiner *joiner;
    struct point_chunk *oldest;
    struct point_chunk *newest;
    bool is_turning;
    struct joiner own_joiner;
};

/* Returns false if the record is lost. */
bool point_queue_add(struct lane *lane, const struct point_record *record);

/* The next record starts a chunk, because another thread has the lane now. */
void point_queue_close(struct lane *lane);

/* Gets a joiner and chunks now, because the store will soon hand out no more. */
void point_queue_stock_up(struct lane *lane);

/* For calibration: where stubs put their records, until it is called with NULL. */
void point_queue_lend(struct lane *lane, struct point_chunk *chunk);

#endif
