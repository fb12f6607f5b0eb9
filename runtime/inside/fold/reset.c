#include "runtime/inside/fold/reset.h"

#include "runtime/inside/fold/durations.h"
#include "runtime/inside/fold/named_calls.h"

static void clear_function(struct fold *fold, heap_ref ref, int64_t now)
{
    durations_clear(fold, ref);
    struct function_stats *stats = FOLD_AT(fold, function_stats, ref);
    stats->opened_at = now;
    stats->carried_calls = stats->open;
    stats->extra_weight = stats->recursive_calls = 0;
    stats->outermost_paced = stats->long_callees = stats->overhead_inside = 0;
    stats->open_ended_sum = 0;
    stats->unwound = stats->unfinished = stats->stray_returns = 0;
    stats->flags = 0;
    if (stats->named)
        named_calls_clear(fold, ref);
}

static void carry_open_calls(struct fold *fold, int64_t now)
{
    for (struct call_frame *frame = fold_top(fold); !(frame->flags & FRAME_ROOT); frame--) {
        frame->start = now;
        frame->flags = (frame->flags | FRAME_IS_CARRIED) & ~(uint32_t)FRAME_HAS_OVERHEAD;
        FOLD_AT(fold, call_node, frame->node)->calls++;
    }
}

void reset_fold(struct fold *fold, uint64_t ticks)
{
    struct fold_state *state = fold->state;
    if (fold_time(fold, ticks) > state->last)
        state->last = fold_time(fold, ticks);
    for (heap_ref ref = state->stats; ref; ref = FOLD_AT(fold, function_stats, ref)->next)
        clear_function(fold, ref, state->last);
    for (heap_ref ref = state->nodes; ref; ref = FOLD_AT(fold, call_node, ref)->next) {
        FOLD_AT(fold, call_node, ref)->calls = 0;
        FOLD_AT(fold, call_node, ref)->self = 0;
        FOLD_AT(fold, call_node, ref)->sum = 0;
    }
    for (uint32_t i = 0; i < state->parked_count; i++)
        FOLD_AT(fold, parked_call, state->parked)[i].frame.node = 0;
    carry_open_calls(fold, state->last);
    state->reset_at = ticks;
}
