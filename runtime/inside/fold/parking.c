#include "runtime/inside/fold/parking.h"

#include "runtime/inside/fold/call_tree.h"
#include "runtime/inside/system/syscall.h"

enum {
    FIRST_SLOT_COUNT = 64,
    SLOT_LIMIT = 64 * 1024,
    PROBE_LENGTH = 8,
};

static struct parked_call *slot_at(const struct fold *fold, uint32_t stack, uint32_t step)
{
    const uint32_t hash = stack * 0x9e3779b1U >> 12;
    return FOLD_AT(fold, parked_call, fold->state->parked) +
           ((hash + step) & (fold->state->parked_count - 1));
}

static struct parked_call *find(const struct fold *fold, uint32_t stack, uint32_t function)
{
    for (uint32_t step = 0; fold->state->parked_count && step < PROBE_LENGTH; step++) {
        struct parked_call *slot = slot_at(fold, stack, step);
        if (slot->frame.node && slot->frame.stack == stack && slot->frame.function == function)
            return slot;
    }
    return NULL;
}

static struct parked_call *find_free(const struct fold *fold, uint32_t stack)
{
    for (uint32_t step = 0; fold->state->parked_count && step < PROBE_LENGTH; step++)
        if (!slot_at(fold, stack, step)->frame.node)
            return slot_at(fold, stack, step);
    return NULL;
}

static void enlarge(struct fold *fold)
{
    struct fold_state *state = fold->state;
    const heap_ref old = state->parked;
    const uint32_t old_count = state->parked_count;
    const uint32_t count = old_count ? old_count * 4 : FIRST_SLOT_COUNT;
    const heap_ref table = fold_allocate(fold, count * (uint32_t)sizeof(struct parked_call));
    if (!table)
        return;
    state->parked = table;
    signal_fence(); /* the old count is safe on the new table, but not the other way round */
    state->parked_count = count;
    for (uint32_t i = 0; i < old_count; i++) {
        const struct parked_call *call = FOLD_AT(fold, parked_call, old) + i;
        struct parked_call *slot = call->frame.node ? find_free(fold, call->frame.stack) : NULL;
        if (slot)
            *slot = *call;
    }
}

void parking_add(struct fold *fold, const struct parked_call *call)
{
    const uint32_t stack = call->frame.stack;
    struct parked_call *slot = find(fold, stack, call->frame.function);
    if (!slot && !find_free(fold, stack) && fold->state->parked_count < SLOT_LIMIT)
        enlarge(fold);
    if (!slot)
        slot = find_free(fold, stack);
    if (!slot && fold->state->parked_count)
        slot = slot_at(fold, stack, call->frame.function % PROBE_LENGTH);
    if (slot)
        *slot = *call;
}

bool parking_take(struct fold *fold, uint32_t stack, uint32_t function, struct parked_call *call)
{
    struct parked_call *slot = find(fold, stack, function);
    if (!slot)
        return false;
    *call = *slot;
    slot->frame.node = 0;
    return true;
}
