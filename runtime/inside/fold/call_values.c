#include "runtime/inside/fold/call_values.h"

#include "runtime/inside/fold/call_tree.h"
#include "runtime/inside/system/syscall.h"

enum {
    OPEN_VALUES_LIMIT = 1024
};

static heap_ref obtain(struct fold *fold)
{
    struct fold_state *state = fold->state;
    const heap_ref values = state->free_values;
    if (values) {
        state->free_values = FOLD_AT(fold, call_values, values)->next_free;
        return values;
    }
    if (state->values_count == OPEN_VALUES_LIMIT)
        return 0;
    state->values_count++;
    return fold_allocate(fold, sizeof(struct call_values));
}

struct call_values *call_values_of_top(struct fold *fold, uint32_t stack)
{
    if (fold_top(fold)->stack != stack || fold_top(fold)->flags & FRAME_ROOT)
        return NULL;
    if (!(fold_top(fold)->flags & FRAME_HAS_VALUES)) {
        const heap_ref ref = obtain(fold);
        if (!ref)
            return NULL;
        struct call_values *values = FOLD_AT(fold, call_values, ref);
        values->known = values->is_text = values->is_cut = values->has_counters = 0;
        values->text_size = 0;
        fold_top(fold)->values = ref;
        signal_fence();
        fold_top(fold)->flags |= FRAME_HAS_VALUES;
    }
    return FOLD_AT(fold, call_values, fold_top(fold)->values);
}

void call_values_set_number(struct fold *fold, uint32_t stack, uint32_t value, uint64_t number)
{
    if (fold_top(fold)->stack == stack)
        call_values_add_to_sum(FOLD_AT(fold, call_node, fold_top(fold)->node), value, number);
    struct call_values *values = call_values_of_top(fold, stack);
    if (!values || number == VALUE_UNREADABLE)
        return;
    values->numbers[value % VALUE_LIMIT] = call_values_widen(value, number);
    values->known |= (uint8_t)(1U << value % VALUE_LIMIT);
}

void call_values_release(struct fold *fold, heap_ref values)
{
    FOLD_AT(fold, call_values, values)->next_free = fold->state->free_values;
    signal_fence();
    fold->state->free_values = values;
}
