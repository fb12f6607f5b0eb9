/* The loop that folds a ring. It decides the cost of a timed call, so it handles plain entries and
 * returns itself, and leaves everything else to fold_event(). */
#include "runtime/inside/fold/call_tree.h"
#include "runtime/inside/fold/call_values.h"
#include "runtime/inside/fold/durations.h"
#include "runtime/inside/fold/fold.h"
#include "runtime/inside/fold/named_calls.h"
#include "runtime/inside/system/syscall.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define AT(type, ref) ((struct type *)(void *)(heap + (ref)))

/* A record's stack and site, to be compared in one go. */
static inline uint64_t place_of(const struct record *record)
{
    uint64_t place = 0;
    __builtin_memcpy(&place, &record->stack, sizeof place);
    return place;
}

static inline bool is_return_of(const struct record *record, uint64_t entry_place)
{
    return place_of(record) == entry_place + ((uint64_t)(EVENT_RETURN - EVENT_ENTRY) << 32);
}

static inline bool is_plain_callee(const struct call_frame *top, uint32_t stack)
{
    return top->flags & FRAME_ROOT ||
           ((int32_t)(top->stack - stack) > 0 && !(top->flags & FRAME_ON_SIGNAL_STACK));
}

static inline int64_t time_between(const struct fold *fold, const struct record *entry,
                                   const struct record *exit)
{
    return (int64_t)((exit->ticks - entry->ticks) << TIME_UNIT_SHIFT) - fold->ring_event_cost;
}

/* Whether the records are a call from `place` with that many values and nothing else inside it. */
static inline bool is_leaf_call(const struct record *record, const struct record *end,
                                uint64_t place, uint32_t value_count)
{
    if (record + value_count + 1 >= end || place_of(record) != place)
        return false;
    for (uint32_t i = 1; i <= value_count; i++)
        if (site_kind(record[i].site) != EVENT_VALUE)
            return false;
    return is_return_of(record + value_count + 1, place);
}

/* Before its record is cleared: a fold that is abandoned in between must not lose a call. */
static inline void count_call(struct call_node *node)
{
    node->calls++;
    signal_fence();
}

/* The rest of what a leaf call needs, once its duration is added. Returns the next record. */
static inline __attribute__((always_inline)) struct record *
consume_leaf_call(const struct fold *fold, struct record *record, struct call_node *node,
                  uint32_t value_count, struct trace_writer *trace)
{
    struct record *const exit = record + value_count + 1;
    const uint64_t start = record->ticks;
    const int64_t duration = time_between(fold, record, exit);
    for (uint32_t i = 1; i <= value_count; i++)
        call_values_add_to_sum(node, site_function(record[i].site), record[i].ticks);
    count_call(node);
    do
        record->site = 0;
    while (record++ != exit);
    if (trace)
        trace_writer_put(trace, node->function, 0, start, exit->ticks, duration, NULL);
    return record;
}

/* Folds such calls without frames, up to the first that is among the slowest. Only a run of them
 * repays setting up a batch, so the first is added alone. */
static inline __attribute__((always_inline)) struct record *
fold_leaf_calls(struct fold *fold, struct record *record, const struct record *end, heap_ref callee,
                uint32_t value_count, struct trace_writer *trace)
{
    char *const heap = fold->heap;
    const struct record *const first = record;
    const uint64_t place = place_of(record);
    struct call_node *const node = AT(call_node, callee);
    const heap_ref stats = node->stats;
    const int64_t slow_threshold = AT(function_stats, stats)->slow_threshold;
    int64_t inside = 0;
    while (is_leaf_call(record, end, place, value_count)) {
        const int64_t duration = time_between(fold, record, record + value_count + 1);
        if (!LIKELY(duration <= slow_threshold))
            break;
        record = consume_leaf_call(fold, record, node, value_count, trace);
        inside += duration;
        if (!LIKELY(durations_add(fold, heap, stats, duration, 1)) ||
            !is_leaf_call(record, end, place, value_count))
            break;
        const struct record *const before = record;
        struct duration_batch batch =
            durations_begin_batch(heap, stats, fold->ring_event_cost, slow_threshold);
        while (is_leaf_call(record, end, place, value_count) &&
               durations_add_to_batch(&batch, record[value_count + 1].ticks - record->ticks))
            record = consume_leaf_call(fold, record, node, value_count, trace);
        inside += durations_end_batch(&batch, (uint32_t)(record - before) / (value_count + 2),
                                      fold->ring_event_cost);
    }
    const uint32_t calls = (uint32_t)(record - first) / (value_count + 2);
    if (!calls)
        return record;

    fold->state->bias += 2 * (int64_t)calls * fold->ring_event_cost;
    const int64_t last = fold_time(fold, record[-1].ticks) + fold->ring_event_cost;
    FOLD_AT(fold, call_node, callee)->self += inside;
    FOLD_AT(fold, call_node, fold_top(fold)->node)->self += last - fold->state->last - inside;
    fold->state->last = last;
    if (fold_top(fold)->anchor)
        named_calls_add_inner(fold, fold_top(fold)->anchor, callee, calls, inside);
    return record;
}

static inline struct record *fold_any_leaf_calls(struct fold *fold, struct record *record,
                                                 const struct record *end, heap_ref callee)
{
    if (is_return_of(record + 1, place_of(record)))
        return fold->trace ? fold_leaf_calls(fold, record, end, callee, 0, fold->trace)
                           : fold_leaf_calls(fold, record, end, callee, 0, NULL);
    uint32_t value_count = 0;
    while (record + value_count + 1 < end && site_kind(record[value_count + 1].site) == EVENT_VALUE)
        value_count++;
    if (!value_count || fold->trace)
        return record;
    return value_count == 1 ? fold_leaf_calls(fold, record, end, callee, 1, NULL)
                            : fold_leaf_calls(fold, record, end, callee, value_count, NULL);
}

/* Consumes the record, and charges the time up to it to `current`. Returns that time. */
static inline int64_t pass(struct fold *fold, struct record *record, struct call_node *current)
{
    const int64_t now = fold_time(fold, record->ticks);
    record->site = 0;
    fold->state->bias += fold->ring_event_cost;
    current->self += now - fold->state->last;
    fold->state->last = now;
    return now;
}

/* These two return the next record, which is the same one if it is not plain. */
static inline struct record *fold_plain_entry(struct fold *fold, struct record *record,
                                              const struct record *end)
{
    char *const heap = fold->heap;
    struct fold_state *const state = fold->state;
    struct call_frame *const top = AT(call_frame, state->top);
    struct call_node *const current = AT(call_node, top->node);
    const uint32_t function = site_function(record->site);
    heap_ref callee = current->last_child;
    if (!LIKELY(is_plain_callee(top, record->stack)))
        return record;
    if (AT(call_node, callee)->function != function) {
        callee = call_tree_child(fold, top->node, function);
        if (!callee || heap != fold->heap)
            return record;
    }
    struct function_stats *const stats = AT(function_stats, AT(call_node, callee)->stats);
    if (record + 1 < end && LIKELY(!stats->open)) {
        struct record *const next = fold_any_leaf_calls(fold, record, end, callee);
        if (next != record)
            return next;
    }
    if (!LIKELY(state->top + sizeof *top < state->frames_end))
        return record;

    count_call(AT(call_node, callee));
    const int64_t now = pass(fold, record, current);
    top[1].start = now;
    top[1].stack = record->stack;
    top[1].function = function;
    top[1].started_at = record->ticks;
    top[1].off_cpu_before = state->off_cpu_ns;
    top[1].node = callee;
    top[1].anchor = stats->named ? AT(call_node, callee)->stats : top->anchor;
    top[1].flags = 0;
    signal_fence(); /* the frame is whole before it is on the stack */
    state->top += (heap_ref)sizeof *top;
    if (stats->open++ == 0)
        stats->opened_at = now;
    return record + 1;
}

static inline struct record *fold_plain_return(struct fold *fold, struct record *record)
{
    char *const heap = fold->heap;
    const struct call_frame *const top = AT(call_frame, fold->state->top);
    if (!LIKELY(record->site == site_make(top->function, EVENT_RETURN) &&
                top->stack == record->stack && !(top->flags & ~(uint32_t)FRAME_HAS_VALUES)))
        return record;
    struct call_node *const current = AT(call_node, top->node);
    struct function_stats *const stats = AT(function_stats, current->stats);
    /* A call that was off the CPU does not end in the ring, but one among the slowest might. */
    if (!LIKELY(fold_time(fold, record->ticks) - top->start <= stats->slow_threshold))
        return record;
    const int64_t duration = pass(fold, record, current) - top->start;
    stats->open -= stats->open > 0;
    if (stats->open && stats->opened_at <= top->start)
        stats->recursive_sum += duration;
    fold->state->top -= (heap_ref)sizeof *top;
    const heap_ref node = top->node;
    const heap_ref anchor = top[-1].anchor;
    const int64_t own_time = top[-1].node == node ? 0 : duration;
    if (fold->trace || top->flags)
        fold_let_go(fold, top, 0, record->ticks, duration);
    durations_add(fold, heap, current->stats, duration, 1);
    if (anchor)
        named_calls_add_inner(fold, anchor, node, 1, own_time);
    return record + 1;
}

static void fold_other(struct fold *fold, struct record *record)
{
    const struct record event = *record;
    record->site = 0;
    if (site_kind(event.site) == EVENT_VALUE) {
        call_values_set_number(fold, event.stack, site_function(event.site), event.ticks);
        return;
    }
    fold_event(fold, event.site, event.stack, fold_time(fold, event.ticks));
    fold->state->bias += fold->ring_event_cost;
}

struct record *fold_records(struct fold *fold, struct record *record, const struct record *end)
{
    while (record < end && record->site) {
        struct record *next = site_kind(record->site) == EVENT_ENTRY
                                  ? fold_plain_entry(fold, record, end)
                                  : fold_plain_return(fold, record);
        if (!LIKELY(next != record))
            fold_other(fold, next++);
        record = next;
    }
    return record;
}
