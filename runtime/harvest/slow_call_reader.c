#include "runtime/harvest/slow_call_reader.h"

#include "runtime/harvest/stack_names.h"
#include "runtime/model/call_values.h"
#include "runtime/model/merge/counts.h"

#include <math.h>

struct inner_tree {
    const struct source *source;
    const struct kept_inner_call *calls;
    uint32_t count;
    uint32_t added; /* a bit for each */
    struct slow_call *call;
};

/* Taking the probes' mean cost out could leave a callee a little longer than its caller. */
static void add_inner_call(struct inner_tree *tree, uint32_t index, uint32_t depth, double most_ns)
{
    const struct kept_inner_call *kept = &tree->calls[index];
    const struct profile_function *function =
        source_function(tree->source, kept->function, &(enum probe_style){0});
    if (!function || tree->added >> index & 1)
        return;
    tree->added |= 1U << index;
    const double ns = fmin(fmax(source_ns(tree->source, (double)kept->time), 0), most_ns);
    ARRAY_PUSH(tree->call->inside,
               (struct inner_call){function, depth, kept->is_sampled != 0, kept->calls, ns});
    for (uint32_t i = 0; i < tree->count; i++)
        if (tree->calls[i].parent == kept->node)
            add_inner_call(tree, i, depth + 1, ns);
}

static void add_inside(struct inner_tree *tree)
{
    for (uint32_t i = 0; i < tree->count; i++) {
        bool has_parent = false;
        for (uint32_t j = 0; j < tree->count; j++)
            has_parent |= tree->calls[j].node == tree->calls[i].parent;
        if (!has_parent)
            add_inner_call(tree, i, 0, tree->call->ns);
    }
}

static struct slow_call read_call(const struct source *source, const struct fold *fold,
                                  const struct kept_call *kept, const struct value_names *names)
{
    struct slow_call call = {.ns = fmax(source_ns(source, (double)kept->duration), 0),
                             .at_ns = source_at_ns(source, kept->started_at),
                             .pid = source->process->pid,
                             .tid = kept->tid};
    call.off_cpu_ns =
        fold->state->is_off_cpu_unknown ? NAN : fmin(fmax((double)kept->off_cpu_ns, 0), call.ns);
    const bool has_values = fold_holds(fold, kept->values, sizeof(struct call_values));
    if (names->count)
        value_reader_read(has_values ? FOLD_AT(fold, call_values, kept->values) : NULL, names,
                          ARRAY_EXTEND(call.values, names->count));
    if (has_values && FOLD_AT(fold, call_values, kept->values)->has_counters)
        counts_reader_add_spans(source, &call.counters,
                                FOLD_AT(fold, call_values, kept->values)->counters, 1);
    if (fold_holds(fold, kept->stack, sizeof(struct kept_stack))) {
        const struct kept_stack *stack = FOLD_AT(fold, kept_stack, kept->stack);
        if (fold_holds(fold, kept->stack, sizeof *stack + stack->size))
            stack_names_read(source->file, stack, &call);
    }
    if (kept->inside_count <= INNER_CALL_LIMIT &&
        fold_holds(fold, kept->inside, kept->inside_count * sizeof(struct kept_inner_call)))
        add_inside(&(struct inner_tree){source, FOLD_AT(fold, kept_inner_call, kept->inside),
                                        kept->inside_count, 0, &call});
    return call;
}

static void free_call(struct slow_call *call)
{
    value_reader_free(call->values.items, call->values.count);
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
        free_call(call);
    free(calls->items);
}

static void insert(slow_call_array *calls, struct slow_call call)
{
    struct slow_call *place = ARRAY_EXTEND(*calls, 1);
    for (; place > calls->items && place[-1].ns < call.ns; place--)
        *place = place[-1];
    *place = call;
}

void slow_call_reader_add(const struct source *source, const struct fold *fold,
                          const struct function_stats *stats)
{
    struct profile_function *function =
        fold_holds(fold, stats->named, sizeof(struct named_function))
            ? source_function(source, stats->function, &(enum probe_style){0})
            : NULL;
    if (!function)
        return;
    const struct named_function *named = FOLD_AT(fold, named_function, stats->named);
    counts_reader_add_function(source, fold, named, function);
    const double off_cpu_ns = fmin((double)named->off_cpu_ns,
                                   source_ns(source, (double)(stats->sum - stats->recursive_sum)));
    if (!fold->state->is_off_cpu_unknown && stats->min != INT64_MAX) {
        function->off_cpu_ns = fmax(function->off_cpu_ns, 0) + fmax(off_cpu_ns, 0);
        struct profile_function *share =
            source->part ? profile_share_of(source->part, function) : NULL;
        if (share)
            share->off_cpu_ns = fmax(share->off_cpu_ns, 0) + fmax(off_cpu_ns, 0);
    }
    if (named->kept_count > SLOWEST_LIMIT ||
        !fold_holds(fold, stats->named, sizeof *named + named->kept_count * sizeof *named->kept))
        return;
    const struct value_names names = value_reader_names(source, stats->function);
    slow_call_array *slowest = &function->slowest;
    for (const struct kept_call *kept = named->kept; kept < named->kept + named->kept_count;
         kept++) {
        const bool is_full = slowest->count >= named->kept_count;
        if (!kept->started_at || (is_full && source_ns(source, (double)kept->duration) <=
                                                 slowest->items[slowest->count - 1].ns))
            continue;
        if (is_full)
            free_call(&slowest->items[--slowest->count]);
        insert(slowest, read_call(source, fold, kept, &names));
    }
}
