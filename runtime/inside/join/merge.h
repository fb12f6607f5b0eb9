/* Feeds the records of several threads' queues to a joiner, in the order of time.
 *
 * A point that follows from another is hit after that one's record is complete. So all that a
 * record from before some moment follows from can be seen after that moment, and no idle thread is
 * waited for. */
#ifndef RUNTIME_INSIDE_JOIN_MERGE_H
#define RUNTIME_INSIDE_JOIN_MERGE_H

#include "runtime/inside/join/join.h"

/* The joiner's end of a queue. */
struct queue_reader {
    struct queue_reader *next;
    struct queue_reader *next_ready;
    struct point_chunk *chunk; /* those before it may be used again */
    uint64_t id;
    uint64_t head_ticks;
    uint32_t index;
    uint32_t waits; /* for a record that a signal handler has interrupted */
    heap_ref state;
};

/* Joins the records up to `ticks`. With `is_final`, no unwritten one is waited for. */
void merge_queues(struct join *join, struct queue_reader *readers, uint64_t ticks, bool is_final);

#endif
