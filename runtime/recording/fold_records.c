/* The loop that folds a ring. It decides the cost of a timed call, so it handles plain entries and
 * returns itself, and leaves everything else to fold_event(). */
#include "runtime/recording/call_tree.h"
#include "runtime/recording/durations.h"
#include "runtime/recording/fold.h"
#include "runtime/system/syscall.h"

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

/* Folds calls from one place that have no events inside them, and so need no frames. */
static inline struct record *fold_leaf_calls(struct fold *fold, struct record *record,
                                             const struct record *end, heap_ref callee)
{
    char *const heap = fold->heap;
    const int64_t cost = fold->ring_event_cost;
    const uint64_t place = place_of(record);
    const struct record *const first = record;
    struct call_node *const node = AT(call_node, callee);
    const heap_ref stats = node->stats;
    int64_t inside = 0;
    bool has_heap_stayed = true;
    do {
        const int64_t duration =
            (int64_t)((record[1].ticks - record[0].ticks) << TIME_UNIT_SHIFT) - cost;
        record[0].site = record[1].site = 0;
        record += 2;
        node->calls++;
        inside += duration;
        has_heap_stayed = durations_add(fold, heap, stats, duration, 1);
    } while (LIKELY(has_heap_stayed) && record + 1 < end && place_of(record) == place &&
             is_return_of(record + 1, place));

    fold->state->bias += (record - first) * cost;
    const int64_t last = fold_time(fold, record[-1].ticks) + cost;
    FOLD_AT(fold, call_node, callee)->self += inside;
    FOLD_AT(fold, call_node, fold_top(fold)->node)->self += last - fold->state->last - inside;
    fold->state->last = last;
    return record;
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
    if (record + 1 < end && is_return_of(record + 1, place_of(record)) && LIKELY(!stats->open))
        return fold_leaf_calls(fold, record, end, callee);
    if (!LIKELY(state->top + sizeof *top < state->frames_end))
        return record;

    const int64_t now = pass(fold, record, current);
    AT(call_node, callee)->calls++;
    top[1].start = now;
    top[1].stack = record->stack;
    top[1].function = function;
    top[1].node = callee;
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
                top->stack == record->stack && !top->flags))
        return record;
    struct call_node *const current = AT(call_node, top->node);
    struct function_stats *const stats = AT(function_stats, current->stats);
    const int64_t duration = pass(fold, record, current) - top->start;
    stats->open -= stats->open > 0;
    if (stats->open && stats->opened_at <= top->start)
        stats->recursive_sum += duration;
    fold->state->top -= (heap_ref)sizeof *top;
    durations_add(fold, heap, current->stats, duration, 1);
    return record + 1;
}

struct record *fold_records(struct fold *fold, struct record *record, const struct record *end)
{
    while (record < end && record->site) {
        struct record *next = site_kind(record->site) == EVENT_ENTRY
                                  ? fold_plain_entry(fold, record, end)
                                  : fold_plain_return(fold, record);
        if (!LIKELY(next != record)) {
            const struct record event = *next;
            next++->site = 0;
            fold_event(fold, event.site, event.stack, fold_time(fold, event.ticks));
            fold->state->bias += fold->ring_event_cost;
        }
        record = next;
    }
    return record;
}
