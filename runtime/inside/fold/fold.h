/* Folding: turns one thread's events into its statistics and calling-context tree.
 *
 * The same code runs in the profiled program and in the reader, which folds what a killed program
 * left in its rings. It may be abandoned at any instruction, by SIGKILL or by a handler's
 * siglongjmp, so every step leaves the state walkable: at worst one duration is torn. */
#ifndef RUNTIME_INSIDE_FOLD_FOLD_H
#define RUNTIME_INSIDE_FOLD_FOLD_H

#include "runtime/inside/fold/trace_writer.h"

#include <stdbool.h>
#include <stddef.h>

enum {
    /* How often the slow path looks for long calls that began untimed. */
    LOOK_INTERVAL = (1 << 18) << TIME_UNIT_SHIFT,
    /* A call of this length is as likely to be found as not. */
    FOUND_CALL_LENGTH = LOOK_INTERVAL + LOOK_INTERVAL / 2,
};

struct fold;

/* The program's state at the event that is being folded, which has yet to go on. */
struct live_event {
    uint64_t ticks;
    uint64_t stack_pointer;
    uint64_t frame_pointer;
};

/* What a fold can ask of the thread that it runs in. */
struct fold_thread {
    /* Brings the state's signal stack up to date. */
    void (*find_signal_stack)(struct fold *fold);
    /* How often this thread has called a paced function. */
    uint64_t (*count_calls)(struct fold *fold, uint32_t function);
    bool (*is_named)(uint32_t function);
    void (*set_patience)(struct fold *fold, uint32_t function, int64_t slow_threshold);
    /* Brings the state's off_cpu_ns up to the live event. */
    void (*update_off_cpu)(struct fold *fold);
    heap_ref (*copy_stack)(struct fold *fold, heap_ref old);
};

struct fold {
    char *heap; /* may move whenever something is allocated */
    struct fold_state *state;
    uint32_t heap_size;
    uint32_t ring_event_cost;
    uint64_t lost_events; /* for want of memory; the owner collects and clears this */
    /* Makes heap_size at least `size`, with the new part zeroed. */
    bool (*grow)(struct fold *fold, uint32_t size);
    /* Each of these may be NULL. */
    const struct fold_thread *thread;
    const struct live_event *live;
    struct trace_writer *trace;
    const struct counter_value *counters; /* the thread's, as of the live event */
    const uint64_t *whole_since;          /* for each, see counter_value_stamp() */
    uint32_t counter_count;
    uint32_t slowest;
    int32_t tid;
    int64_t looked_at;       /* for long calls that began untimed */
    bool has_met_named_call; /* at the live event */
};

#define FOLD_AT(fold, type, ref) ((struct type *)(void *)((fold)->heap + (ref)))

/* Whether an untrusted reference leads to `size` bytes within the heap. */
static inline bool fold_holds(const struct fold *fold, heap_ref ref, uint64_t size)
{
    return ref && ref % HEAP_ALIGNMENT == 0 && ref + size <= fold->heap_size;
}

static inline struct call_frame *fold_top(const struct fold *fold)
{
    return FOLD_AT(fold, call_frame, fold->state->top);
}

static inline struct function_stats *fold_stats_of(const struct fold *fold, heap_ref node)
{
    return FOLD_AT(fold, function_stats, FOLD_AT(fold, call_node, node)->stats);
}

/* The thread's own clock at `ticks`. */
static inline int64_t fold_time(const struct fold *fold, uint64_t ticks)
{
    return (int64_t)((ticks << TIME_UNIT_SHIFT) - (uint64_t)fold->state->bias);
}

/* The reverse, for the event that is being folded. */
static inline uint64_t fold_ticks(const struct fold *fold, int64_t time)
{
    return (uint64_t)(time + fold->state->bias) >> TIME_UNIT_SHIFT;
}

/* Sets up a zeroed state. */
bool fold_begin(struct fold *fold);

/* Makes the state usable again after a fold was abandoned. */
void fold_recover(struct fold *fold);

/* Folds and clears records up to `end` or the first unwritten one, and returns where it stopped. */
struct record *fold_records(struct fold *fold, struct record *record, const struct record *end);

void fold_event(struct fold *fold, uint32_t site, uint32_t stack, int64_t now);

/* Folds an entry, and returns the new frame, or NULL if there was no room for one. Finding a call's
 * context in the tree is the larger part of the work, and is left out if a `node` is given. */
struct call_frame *fold_entry(struct fold *fold, uint32_t function, uint32_t stack, int64_t now,
                              heap_ref node);

/* For a call that has just been taken off the stack at `ticks`: traces it, and frees its values. */
void fold_let_go(struct fold *fold, const struct call_frame *frame, uint32_t trace_flags,
                 uint64_t ticks, int64_t duration);

/* These two correct self times by an estimate. A node of 0 is left alone. */
void fold_move_self(struct fold *fold, heap_ref from, heap_ref to, int64_t time);
void fold_remove_overhead(struct fold *fold, struct call_frame *frame, int64_t time);

/* Counts an entry that arrived too late to be timed. */
void fold_late_record(struct fold *fold, const struct record *record);

/* Charges the time up to `now` to the innermost call. */
void fold_advance(struct fold *fold, int64_t now);

/* Closes every open call as unfinished, at the time of the latest event. */
void fold_finish(struct fold *fold);

/* Opens a call that another state has already counted. Its node is looked up afresh. */
bool fold_adopt(struct fold *fold, const struct call_frame *frame);

#endif
