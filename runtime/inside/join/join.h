/* Joining: turns the points of one or more threads, in the order of time, into transactions.
 *
 * The same code runs in the profiled program, and in the reader for what the queues still hold. */
#ifndef RUNTIME_INSIDE_JOIN_JOIN_H
#define RUNTIME_INSIDE_JOIN_JOIN_H

#include "runtime/inside/fold/fold.h"
#include "runtime/inside/journal/transaction_format.h"

struct join {
    struct fold *fold; /* only its heap is used */
    heap_ref state;
    uint32_t point_cost; /* in time units */
    uint32_t counter_count;
    uint32_t slowest;
    uint64_t reset_at; /* the header's */
};

static inline struct join_state *join_state(const struct join *join)
{
    return FOLD_AT(join->fold, join_state, join->state);
}

static inline struct step *join_step(const struct fold *fold, struct open_transaction *open,
                                     uint32_t index)
{
    return index < INLINE_STEPS ? &open->steps[index]
                                : FOLD_AT(fold, step, open->more_steps) + index - INLINE_STEPS;
}

/* `point` is a point's number with its flags. */
static inline uint32_t join_definition(uint32_t point)
{
    return point % POINT_ID_LIMIT / POINT_LIMIT;
}

static inline enum category_kind join_category_kind(uint32_t point, uint64_t by)
{
    if (!(point & POINT_HAS_BY) || by == VALUE_UNREADABLE)
        return CATEGORY_NONE;
    return point & POINT_BY_IS_TEXT ? CATEGORY_TEXT : CATEGORY_NUMBER;
}

/* These two return false or 0 when memory runs out. */
bool join_begin(struct join *join);
heap_ref join_add_queue(struct join *join, uint64_t queue);

/* Joins and clears records up to `end`, the first that is later than `ticks`, or an unwritten one.
 * Returns where it stopped. */
struct point_record *join_records(struct join *join, heap_ref queue, struct point_record *record,
                                  const struct point_record *end, uint64_t ticks);

/* Opens a transaction that another state has open. `steps` is not trusted. */
void join_adopt(struct join *join, const struct open_transaction *open, const struct step *steps,
                const uint64_t *counters);

/* That thread's counter has run throughout only since this stamp. */
void join_note_wait(struct join *join, heap_ref queue, uint32_t counter, uint64_t whole_since);

/* Counts every open transaction as one that never ended. */
void join_finish(struct join *join);

#endif
