#include "runtime/inside/record/fold_thread.h"

#include "runtime/inside/record/lane.h"
#include "runtime/inside/record/peek.h"
#include "runtime/inside/record/store.h"
#include "runtime/inside/system/clock.h"
#include "runtime/inside/system/system.h"

#include <signal.h>

enum {
    SIGNAL_STACK_RECHECK_TICKS = 1 << 20
};

static void find_signal_stack(struct fold *fold)
{
    struct lane *lane = lane_of(fold);
    const uint64_t now = clock_ticks(store_header()->clock_source);
    if (now - lane->signal_stack_checked_at < SIGNAL_STACK_RECHECK_TICKS || store_is_sandboxed())
        return;
    lane->signal_stack_checked_at = now;
    stack_t stack = {0};
    SYSTEM_CALL(SYS_sigaltstack, NULL, &stack);
    fold->state->signal_stack = (uint32_t)(uintptr_t)stack.ss_sp;
    fold->state->signal_stack_size = (uint32_t)stack.ss_size;
}

static uint64_t count_calls(struct fold *fold, uint32_t function)
{
    return call_counter_calls(lane_counter(lane_of(fold), function)->counter);
}

static void set_patience(struct fold *fold, uint32_t function, int64_t slow_threshold)
{
    struct counter_slot *slot = lane_counter(lane_of(fold), function);
    const int64_t ticks = slow_threshold < 0 ? 0 : slow_threshold >> TIME_UNIT_SHIFT;
    if (slot)
        slot->patience = ticks < QUIET_TICKS ? (uint32_t)ticks : QUIET_TICKS;
}

static void update_off_cpu(struct fold *fold)
{
    struct lane *lane = lane_of(fold);
    const uint64_t quiet_until = lane->front.quiet_until;
    fold->has_met_named_call = true;
    /* The stub of a thread's first call had no lane to put the deadline in. */
    if (!quiet_until)
        lane_expire_deadline(lane, (uint32_t)fold->live->stack_pointer);
    if (fold->live->ticks < quiet_until)
        return;
    lane->front.quiet_until = fold->live->ticks + QUIET_TICKS;
    if (store_is_sandboxed())
        fold->state->is_off_cpu_unknown = true;
    else
        fold->state->off_cpu_ns +=
            off_cpu_measure(&lane->off_cpu, lane->front.quiet_until - quiet_until, 0);
}

void fold_thread_skip_visit(struct lane *lane, uint64_t start, uint64_t end)
{
    if (store_is_sandboxed())
        return;
    const uint64_t latest = lane->front.quiet_until - QUIET_TICKS;
    const uint64_t gap_before = start > latest ? start - latest : 0;
    lane->fold.state->off_cpu_ns += off_cpu_measure(&lane->off_cpu, gap_before, end - start);
    lane->fold.has_met_named_call = true;
}

const struct fold_thread fold_thread = {
    .find_signal_stack = find_signal_stack,
    .count_calls = count_calls,
    .is_named = process_is_named,
    .set_patience = set_patience,
    .update_off_cpu = update_off_cpu,
    .copy_stack = peek_stack,
};
