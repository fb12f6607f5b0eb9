#include "runtime/model/slow_call.h"

#include "runtime/model/call_values.h"

void slow_call_free(struct slow_call *call)
{
    call_values_free(call->values.items, call->values.count);
    ARRAY_EACH (frame, call->stack) {
        free(frame->function);
        free(frame->module);
        free(frame->source);
    }
    free(call->counters.items);
    free(call->values.items);
    free(call->stack.items);
    free(call->inside.items);
}

void slow_calls_free(slow_call_array *calls)
{
    ARRAY_EACH (call, *calls)
        slow_call_free(call);
    free(calls->items);
}
