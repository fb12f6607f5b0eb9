#include "runtime/inside/record/long_calls.h"

#include "runtime/inside/record/arch/arch.h"
#include "runtime/inside/record/code_map.h"
#include "runtime/inside/record/lane.h"
#include "runtime/inside/record/peek.h"

/* The latest call of a function that passes untimed. Its `function` is none if there is no such. */
static struct sighting latest_call(struct lane *lane, uint32_t function, uintptr_t place,
                                   int64_t start)
{
    const bool has_bank = lane->front.bank_distances[function / COUNTER_BANK_SLOTS] != 0;
    const struct counter_slot *slot = has_bank ? lane_counter(lane, function) : NULL;
    if (function == FUNCTION_ID_NONE || !slot || !slot->home)
        return (struct sighting){.function = FUNCTION_ID_NONE};
    return (struct sighting){.call_number = call_counter_calls(slot->counter),
                             .start = start,
                             .long_callees = fold_stats_of(&lane->fold, slot->home)->long_callees,
                             .function = function,
                             .stack = (uint32_t)place};
}

static bool may_follow_call(uintptr_t address)
{
    uint8_t before[LONGEST_CALL];
    return peek_bytes(before, address - sizeof before, sizeof before) == sizeof before &&
           arch_ends_in_call(before + sizeof before, sizeof before);
}

static void walk_held(struct lane *lane, const uint64_t *stack_pointer, int64_t start,
                      struct long_calls *found)
{
    const struct call_frame *top = fold_top(&lane->fold);
    uintptr_t place = (uintptr_t)stack_pointer;
    struct call_site site = code_map_call_site(arch_return_address(stack_pointer));
    while (found->count < SIGHTING_LIMIT - 1) {
        const uintptr_t above = place + site.frame_words * sizeof(uint64_t);
        const struct sighting caller = latest_call(lane, site.caller, above, start);
        if (caller.function == FUNCTION_ID_NONE || !site.frame_words ||
            (!(top->flags & FRAME_ROOT) && (int32_t)(top->stack - caller.stack) <= 0))
            return;
        const uint64_t return_address = peek_stack_word(place, above);
        site = code_map_call_site(return_address);
        /* A frame of another size than usual leaves data here, in place of a return address. */
        if (site.caller == FUNCTION_ID_NONE && !may_follow_call(return_address))
            return;
        place = above;
        found->seen[found->count++] = caller;
        struct sighting jumper = latest_call(lane, site.callee, above, start);
        jumper.has_left = true;
        if (jumper.function != caller.function && jumper.function != FUNCTION_ID_NONE)
            found->seen[found->count++] = jumper;
    }
}

static void walk(struct lane *lane, const uint64_t *stack_pointer, int64_t start,
                 struct long_calls *found)
{
    lane->fold.looked_at = lane->fold.state->last;
    found->count = 0;
    uint32_t ticket = 0;
    if (!code_map_hold(&ticket))
        return;
    walk_held(lane, stack_pointer, start, found);
    code_map_release(ticket);
}

/* Takes the earlier start, if the call has been seen before. */
static bool recognise(const struct long_calls *calls, struct sighting *call)
{
    for (const struct sighting *seen = calls->seen; seen < calls->seen + calls->count; seen++) {
        if (seen->function == call->function && seen->stack == call->stack &&
            seen->call_number == call->call_number) {
            call->start = seen->start < call->start ? seen->start : call->start;
            call->long_callees = seen->long_callees;
            return true;
        }
    }
    return false;
}

/* Its time since `start` has been charged to the frame below, unless CPU samples have moved it. */
static bool adopt(struct lane *lane, const struct sighting *call, bool moves_self)
{
    struct fold *fold = &lane->fold;
    const struct call_frame below = *fold_top(fold);
    const bool is_tail_called = below.stack == call->stack && !(below.flags & FRAME_ROOT);
    const struct call_frame frame = {.start = call->start > below.start ? call->start : below.start,
                                     .stack = call->stack,
                                     .function = call->function,
                                     .flags = FRAME_PACED | FRAME_WAS_FOUND |
                                              (is_tail_called ? FRAME_TAIL_CALLED : 0) |
                                              (call->has_left ? FRAME_LEFT : 0),
                                     .chain_length = 1,
                                     .weight = 1,
                                     .call_number = call->call_number};
    if (!fold_adopt(fold, &frame))
        return false;
    fold_stats_of(fold, fold_top(fold)->node)->long_callees = call->long_callees;
    if (moves_self && !lane->cpu_samples.page)
        fold_move_self(fold, below.node, fold_top(fold)->node, fold->state->last - frame.start);
    return true;
}

void long_calls_look(struct lane *lane, const uint64_t *stack_pointer, int64_t now)
{
    struct long_calls *calls = &lane->long_calls;
    if (now - lane->fold.looked_at < LOOK_INTERVAL)
        return;
    struct long_calls found;
    fold_advance(&lane->fold, now);
    walk(lane, stack_pointer, now - LOOK_INTERVAL / 2, &found);
    while (found.count && recognise(calls, &found.seen[found.count - 1]) &&
           adopt(lane, &found.seen[found.count - 1], true))
        found.count--;
    *calls = found;
}

void long_calls_look_behind(struct lane *lane, const uint64_t *stack_pointer, int64_t start)
{
    struct long_calls found;
    walk(lane, stack_pointer, start, &found);
    while (found.count--) {
        recognise(&lane->long_calls, &found.seen[found.count]);
        if (!adopt(lane, &found.seen[found.count], false))
            return;
    }
}
