/* A lane is one thread's private handle on its recorder in the store.
 *
 * Threads get one at their first event, and are never told of their end: probes fire after TLS
 * destructors. Instead, a new thread takes over the lane of one that no longer exists. */
#ifndef RUNTIME_INSIDE_RECORD_LANE_H
#define RUNTIME_INSIDE_RECORD_LANE_H

#include "runtime/inside/fold/fold.h"
#include "runtime/inside/journal/format.h"
#include "runtime/inside/record/counting.h"
#include "runtime/inside/record/cpu_samples.h"
#include "runtime/inside/record/long_calls.h"
#include "runtime/inside/record/off_cpu.h"
#include "runtime/inside/record/pacing.h"
#include "runtime/inside/record/point_queue.h"
#include "runtime/inside/record/points.h"
#include "runtime/inside/record/process.h"
#include "runtime/inside/record/ring.h"
#include "runtime/inside/record/trace_chunks.h"
#include "runtime/inside/system/arch/arch.h"

struct lane {
    struct lane_front front;
    struct recorder_block *recorder;
    struct process *process;
    /* While a fold runs: a word on its stack, which is overwritten soon if it is abandoned. */
    const volatile uint32_t *busy;
    uint32_t visits_turned_away;
    bool has_ended;
    bool is_in_crowd;    /* one of so many that it may take no mapping of its own */
    int32_t owner;       /* thread id */
    struct lane *nested; /* for signal handlers that interrupt a fold */
    struct lane *next;
    const struct stub_tls *owner_tls;
    struct ring ring;
    struct pacer pacer;
    struct long_calls long_calls;
    struct cpu_samples cpu_samples;
    struct off_cpu off_cpu;
    struct thread_counters counters;
    struct trace_chunks trace;
    struct point_queue points;
    struct awaited_points awaited;
    struct fold fold;
    uint32_t extent_count;
    uint64_t signal_stack_checked_at;
};

extern _Thread_local struct stub_tls stub_tls __attribute__((visibility("hidden")));

/* The calling thread's lane, or NULL if it has none yet. */
static inline struct lane *lane_current(void)
{
    struct lane *lane = (struct lane *)stub_tls.lane;
    return lane && lane->recorder ? lane : NULL;
}

static inline struct lane *lane_of(struct fold *fold)
{
    return (struct lane *)(void *)((char *)fold - offsetof(struct lane, fold));
}

/* A reader in another process trusts a copy of the recorder if the sequence was even, and the same
 * before and after. A change that was abandoned may be begun again, or ended twice. */
static inline void lane_begin_change(struct lane *lane)
{
    lane->recorder->sequence |= 1;
    arch_order_stores();
}

static inline void lane_end_change(struct lane *lane)
{
    arch_order_stores();
    lane->recorder->sequence = (lane->recorder->sequence | 1) + 1;
}

/* The next return at this stack address takes the slow path, though it could use the ring. */
static inline void lane_expire_deadline(struct lane *lane, uint32_t stack)
{
    __builtin_memset(lane->front.deadlines + (uint16_t)stack, 0xff, sizeof(uint64_t));
}

/* Zeroed memory that a forked child finds zeroed again, or NULL. */
void *lane_map_private(size_t size);

/* Closes the ring, and folds all that is waiting. The lane must be held. */
void lane_drain(struct lane *lane);
bool lane_has_thread(const struct lane *lane);

/* These return NULL if the store has no room. */
struct lane *lane_attach(void);
struct lane *lane_create(struct process *process); /* for no thread */
struct lane *lane_add_nested(struct lane *outer);
struct counter_slot *lane_counter(struct lane *lane, uint32_t function);

/* Gets the calling thread room for a while, because there will soon be no more. */
void lane_stock_up(void);

#endif
