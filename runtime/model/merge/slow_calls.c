#include "runtime/model/merge/state.h"

#include "runtime/model/merge/counts.h"
#include "runtime/support/names.h"

static void add_values(struct slow_call *call, const Stored__SlowCall *stored,
                       const struct value_names *names)
{
    for (uint32_t i = 0; i < names->count; i++) {
        const Stored__Value *value = i < stored->n_values ? stored->values[i] : NULL;
        const bool is_number = value && value->known_case == STORED__VALUE__KNOWN_NUMBER;
        const bool is_text = value && value->known_case == STORED__VALUE__KNOWN_TEXT;
        ARRAY_PUSH(call->values,
                   (struct call_value){names->items[i], is_number || is_text,
                                       is_number ? value->number : 0,
                                       is_text ? name_printable_lines(value->text) : NULL});
    }
}

/* Taking the probes' mean cost out could leave a callee a little longer than its caller. */
static void add_inside(const struct merge *merge, struct slow_call *call,
                       const Stored__SlowCall *stored)
{
    double most_ns[INNER_CALL_LIMIT + 1] = {call->ns};
    uint32_t deepest = 0;
    for (size_t i = 0; i < stored->n_inside && i < INNER_CALL_LIMIT; i++) {
        const Stored__InnerCall *inner = stored->inside[i];
        const struct profile_function *function = merge_function(merge, inner->function);
        if (!function || inner->depth > deepest)
            return;
        deepest = inner->depth + 1;
        most_ns[deepest] = fmin(fmax(merge_ns(merge, inner->time), 0), most_ns[inner->depth]);
        ARRAY_PUSH(call->inside, (struct inner_call){function, inner->depth, inner->is_partial,
                                                     inner->calls, most_ns[deepest]});
    }
}

static struct slow_call call_of(const struct merge *merge, const Stored__SlowCall *stored,
                                const struct value_names *names)
{
    struct slow_call call = {.ns = fmax(merge_ns(merge, stored->duration), 0),
                             .at_ns = merge_at_ns(merge, stored->started_at),
                             .pid = merge->process.pid,
                             .tid = stored->tid,
                             .is_stack_cut = stored->is_stack_cut};
    call.off_cpu_ns = isnan(stored->off_cpu_ns) ? NAN : fmin(fmax(stored->off_cpu_ns, 0), call.ns);
    add_values(&call, stored, names);
    merge_call_counts(merge, stored, &call.counters);
    for (size_t i = 0; i < stored->n_stack; i++) {
        const Stored__Frame *frame = stored->stack[i];
        ARRAY_PUSH(call.stack,
                   (struct stack_frame){
                       name_printable(frame->function), name_printable(frame->module),
                       *frame->source ? name_printable(frame->source) : NULL, frame->is_inlined});
    }
    add_inside(merge, &call, stored);
    return call;
}

static void insert(slow_call_array *calls, struct slow_call call)
{
    struct slow_call *place = ARRAY_EXTEND(*calls, 1);
    for (; place > calls->items && place[-1].ns < call.ns; place--)
        *place = place[-1];
    *place = call;
}

void merge_slow_calls(const struct merge *merge, const Stored__Function *row,
                      struct profile_function *function)
{
    const struct value_names names = merge_value_names(merge, row->id);
    slow_call_array *slowest = &function->slowest;
    for (size_t i = 0; i < row->named->n_slowest && merge->program->slowest; i++) {
        const Stored__SlowCall *stored = row->named->slowest[i];
        const bool is_full = slowest->count >= merge->program->slowest;
        if (is_full && merge_ns(merge, stored->duration) <= slowest->items[slowest->count - 1].ns)
            continue;
        if (is_full)
            slow_call_free(&slowest->items[--slowest->count]);
        insert(slowest, call_of(merge, stored, &names));
    }
}
