/* Part of the file format: the queues of points, and what joining makes of them.
 *
 * A joiner is a recorder that belongs to no thread. Its heap has the transactions that are open and
 * the statistics of those that have ended. Times here are ticks, unless they are in statistics. */
#ifndef RUNTIME_INSIDE_JOURNAL_TRANSACTION_FORMAT_H
#define RUNTIME_INSIDE_JOURNAL_TRANSACTION_FORMAT_H

#include "runtime/inside/journal/counter.h"
#include "runtime/inside/journal/statistics.h"
#include "runtime/inside/journal/stub_abi.h"

enum {
    POINT_CHUNK_BYTES = 16 * 1024,
    POINT_CHUNK_RECORDS = POINT_CHUNK_BYTES / sizeof(struct point_record) - 2,
    INLINE_STEPS = 6,
    STEP_LIMIT = 64,
    REMEMBERED_LIMIT = 32,
    GROUP_BUCKETS = 256,
    CATEGORY_LIMIT = 256,
    CATEGORY_TEXT_SLOTS = 4 * CATEGORY_LIMIT,
    CATEGORY_TEXT_BYTES = 120,
};

/* Joining a record zeroes its site. */
struct point_chunk {
    uint64_t next;     /* all of its joiner's */
    uint64_t queue;    /* what tells its thread's chunks from the others */
    uint64_t sequence; /* in that queue */
    int32_t tid;
    uint32_t count; /* of its records, once `later` is set */
    /* For the running process alone. */
    struct point_chunk *later;
    uint32_t has_hole; /* that may yet be written, so that it is not used again */
    uint32_t padding;
    uint64_t cursor; /* see struct lane_front */
    uint64_t reserved;
    struct point_record records[POINT_CHUNK_RECORDS];
};

_Static_assert(__builtin_offsetof(struct point_chunk, cursor) + POINT_CURSOR_REACH ==
                   sizeof(struct point_chunk),
               "stubs know where the records end");

struct category_text {
    uint64_t hash;
    char text[CATEGORY_TEXT_BYTES];
};

enum category_kind {
    CATEGORY_NONE,
    CATEGORY_NUMBER,
    CATEGORY_TEXT,  /* the value is a hash */
    CATEGORY_OTHER, /* there were too many */
};

struct step {
    uint64_t ticks;
    uint64_t hidden; /* of the time since the step before, what the probes took, in time units */
    int32_t tid;
    uint8_t point;
    uint8_t is_on_same_thread;
    uint16_t missed_counters; /* a bit for each that waited for its turn since the step before */
};

struct open_transaction {
    uint64_t serial; /* 0 while it is free */
    uint64_t key;
    uint64_t category;
    uint64_t route_hash;
    uint64_t queue;  /* that its latest step came from */
    uint64_t hidden; /* that queue's, at that step */
    heap_ref next;   /* in its bucket, or of the free ones */
    heap_ref older;  /* all of them, open or free */
    heap_ref more_steps;
    heap_ref counters; /* uint64_t[STEP_LIMIT][counter_count] */
    uint8_t definition;
    uint8_t category_kind;
    uint8_t has_key;
    uint8_t is_cut; /* it passed more points than it has steps */
    uint32_t step_count;
    struct step steps[INLINE_STEPS];
};

/* A whole transaction. As many steps follow as its route has points. */
struct transaction_record {
    int64_t duration;
    uint64_t key;
    uint32_t has_key;
    uint32_t is_filled;
    struct step steps[];
};

struct segment_stats {
    struct function_stats durations;
    uint64_t counted; /* how many stayed on one thread, and so are in `counters` */
    uint64_t counters[COUNTER_LIMIT];
    heap_ref missed; /* uint64_t[COUNTER_LIMIT]: how many of those each counter lacks, if any */
};

/* The transactions of one definition, category and route. One without a route has those that are
 * not complete. */
struct transaction_group {
    uint64_t hash;
    uint64_t category;
    uint64_t count;
    uint64_t never_ended;
    uint64_t never_began;
    uint64_t next_pick; /* the count at which the next is taken */
    int64_t slow_threshold;
    heap_ref next; /* all of them, newest first */
    heap_ref next_in_bucket;
    heap_ref segments; /* struct segment_stats[point_count]; the first is end to end */
    heap_ref slowest;
    heap_ref picks; /* every one, or else a uniform choice */
    uint32_t slowest_count;
    uint32_t pick_count;
    uint32_t pick_capacity;
    uint8_t definition;
    uint8_t category_kind;
    uint8_t is_cut;
    uint8_t point_count;
    uint8_t points[STEP_LIMIT];
};

/* Values that a function's entry has noted for its return. */
struct remembered_values {
    uint64_t key;
    uint64_t by;
    uint32_t stack;
    uint32_t point;
};

/* What a joiner knows of one thread. */
struct queue_state {
    uint64_t queue;
    uint64_t hidden; /* all the time that its probes have taken, in time units */
    int32_t tid;
    heap_ref next;
    struct {
        uint64_t serial;
        heap_ref transaction;
    } current[TRANSACTION_LIMIT];
    uint64_t counters[COUNTER_LIMIT];
    uint32_t remembered_count;
    heap_ref whole_since; /* uint64_t[COUNTER_LIMIT], once a counter has waited for its turn */
    struct remembered_values remembered[REMEMBERED_LIMIT];
};

struct join_state {
    uint64_t serial;
    uint64_t random;
    uint64_t stray_points[TRANSACTION_LIMIT];
    uint64_t evicted[TRANSACTION_LIMIT];
    uint64_t early_returns[TRANSACTION_LIMIT];
    heap_ref transactions;
    heap_ref free_transactions;
    heap_ref buckets;
    uint32_t bucket_mask;
    uint32_t open_count;
    heap_ref queues;
    heap_ref groups;
    uint32_t group_count;
    uint32_t category_count;
    uint32_t pick_bytes;
    heap_ref group_buckets[GROUP_BUCKETS];
};

static inline uint32_t transaction_record_size(uint32_t point_count)
{
    return (uint32_t)(sizeof(struct transaction_record) + point_count * sizeof(struct step));
}

/* In time units. */
static inline int64_t step_duration(const struct step *before, const struct step *step)
{
    const int64_t time =
        (int64_t)(((step->ticks - before->ticks) << TIME_UNIT_SHIFT) - step->hidden);
    return time < 0 ? 0 : time;
}

#endif
