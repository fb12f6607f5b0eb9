/* The loop that folds a ring. It decides the cost of a timed call, so it handles plain entries and
 * returns itself, with its state in registers, and leaves everything else to fold_event(). */
#include "runtime/recording/call_tree.h"
#include "runtime/recording/durations.h"
#include "runtime/recording/fold.h"
#include "runtime/system/syscall.h"

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define AT(type, ref) ((struct type *)(void *)(heap + (ref)))

/* What the site of a return has over the site of its entry. */
static const uint32_t entry_to_return = EVENT_RETURN - EVENT_ENTRY;

static inline bool is_plain_callee(const struct call_frame *top, uint32_t stack)
{
    return top->flags & FRAME_ROOT ||
           ((int32_t)(top->stack - stack) > 0 && !(top->flags & FRAME_ON_SIGNAL_STACK));
}

static inline int64_t time_of(const struct record *record, int64_t bias)
{
    return (int64_t)((record->ticks << TIME_UNIT_SHIFT) - (uint64_t)bias);
}

/* Returns the first record that is not plain. Only durations_add() can move the heap. */
static struct record *fold_plain_records(struct fold *fold, struct record *record,
                                         const struct record *end)
{
    struct fold_state *const state = fold->state;
    char *const heap = fold->heap;
    const int64_t cost = fold->ring_event_cost;
    struct call_frame *top = fold_top(fold);
    int64_t bias = state->bias;
    int64_t last = state->last;

    while (record < end && LIKELY(heap == fold->heap)) {
        const uint32_t site = record->site;
        const uint32_t stack = record->stack;
        const uint32_t function = site_function(site);
        const int64_t now = time_of(record, bias);
        struct call_node *const current = AT(call_node, top->node);
        heap_ref closed = 0;
        int64_t duration = 0;

        if (site_kind(site) == EVENT_ENTRY) {
            heap_ref child = current->last_child;
            if (!LIKELY(is_plain_callee(top, stack)))
                break;
            if (AT(call_node, child)->function != function) {
                child = call_tree_child(fold, top->node, function);
                if (!child || heap != fold->heap)
                    break;
            }
            struct call_node *const node = AT(call_node, child);
            struct function_stats *const stats = AT(function_stats, node->stats);
            if (record + 1 < end && record[1].site == site + entry_to_return &&
                record[1].stack == stack && LIKELY(!stats->open)) {
                /* A call with no events inside it needs no frame. */
                const int64_t returned = time_of(record + 1, bias + cost);
                record[0].site = record[1].site = 0;
                record += 2;
                bias += 2 * cost;
                current->self += now - last;
                last = returned;
                duration = returned - now;
                closed = node->stats;
                node->calls++;
                node->self += duration;
            } else {
                if (!LIKELY(state->top + sizeof *top < state->frames_end))
                    break;
                record++->site = 0;
                bias += cost;
                current->self += now - last;
                last = now;
                node->calls++;
                top++;
                top->start = now;
                top->stack = stack;
                top->function = function;
                top->node = child;
                top->flags = 0;
                signal_fence(); /* the frame is whole before it is on the stack */
                state->top += sizeof *top;
                if (stats->open++ == 0)
                    stats->opened_at = now;
            }
        } else if (LIKELY(site == site_make(top->function, EVENT_RETURN) && top->stack == stack &&
                          !top->flags)) {
            struct function_stats *const stats = AT(function_stats, current->stats);
            record++->site = 0;
            bias += cost;
            current->self += now - last;
            last = now;
            duration = now - top->start;
            closed = current->stats;
            stats->open -= stats->open > 0;
            if (stats->open && stats->opened_at <= top->start)
                stats->recursive_sum += duration;
            top--;
            state->top -= (heap_ref)sizeof *top;
        } else {
            break;
        }
        state->bias = bias;
        state->last = last;
        if (closed)
            durations_add(fold, heap, closed, duration, 1);
    }
    return record;
}

struct record *fold_records(struct fold *fold, struct record *record, const struct record *end)
{
    for (;;) {
        record = fold_plain_records(fold, record, end);
        if (record >= end || !record->site)
            return record;
        const struct record event = *record;
        record++->site = 0;
        fold_event(fold, event.site, event.stack, fold_time(fold, event.ticks));
        fold->state->bias += fold->ring_event_cost;
    }
}
