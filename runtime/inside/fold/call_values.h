/* Gathers the values of PROBE_ARGS for the calls that are open. */
#ifndef RUNTIME_INSIDE_FOLD_CALL_VALUES_H
#define RUNTIME_INSIDE_FOLD_CALL_VALUES_H

#include "runtime/inside/fold/fold.h"

/* The values of the innermost call, or NULL if that is not at `stack` or there is no room. */
struct call_values *call_values_of_top(struct fold *fold, uint32_t stack);

/* `value` is the function field of an EVENT_VALUE site. */
void call_values_set_number(struct fold *fold, uint32_t stack, uint32_t value, uint64_t number);

void call_values_release(struct fold *fold, heap_ref values);

static inline int64_t call_values_widen(uint32_t value, uint64_t number)
{
    return value & VALUE_IS_INT ? (int32_t)number : (int64_t)number;
}

/* Sums are of sizes, so an error code or an unreadable value adds nothing. */
static inline void call_values_add_to_sum(struct call_node *node, uint32_t value, uint64_t number)
{
    if (value & VALUE_IS_SUMMED && call_values_widen(value, number) > 0)
        node->sum += (uint64_t)call_values_widen(value, number);
}

#endif
