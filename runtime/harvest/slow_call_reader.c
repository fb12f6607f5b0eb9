#include "runtime/harvest/slow_call_reader.h"

#include "runtime/harvest/stack_names.h"
#include "runtime/harvest/stored_durations.h"
#include "runtime/model/call_values.h"

#include <math.h>
#include <string.h>

struct inner_tree {
    struct harvest *harvest;
    const struct kept_inner_call *calls;
    uint32_t count;
    uint32_t added; /* a bit for each */
    Stored__SlowCall *call;
};

static void add_inner_call(struct inner_tree *tree, uint32_t index, uint32_t depth)
{
    const struct kept_inner_call *kept = &tree->calls[index];
    if (!harvest_entry(tree->harvest, kept->function, NULL) || tree->added >> index & 1)
        return;
    tree->added |= 1U << index;
    Stored__InnerCall *inner = PROTO_NEW(&tree->harvest->memory, inner_call);
    inner->function = kept->function;
    inner->depth = depth;
    inner->calls = kept->calls;
    inner->time = ticks_of((double)kept->time);
    inner->is_partial = kept->is_paced != 0;
    PROTO_PUSH(&tree->harvest->memory, tree->call, inside, inner);
    for (uint32_t i = 0; i < tree->count; i++)
        if (tree->calls[i].parent == kept->node)
            add_inner_call(tree, i, depth + 1);
}

static void add_inside(struct inner_tree *tree)
{
    for (uint32_t i = 0; i < tree->count; i++) {
        bool has_parent = false;
        for (uint32_t j = 0; j < tree->count; j++)
            has_parent |= tree->calls[j].node == tree->calls[i].parent;
        if (!has_parent)
            add_inner_call(tree, i, 0);
    }
}

static void add_values(struct harvest *harvest, const struct call_values *stored,
                       const struct value_names *names, Stored__SlowCall *call)
{
    struct obstack *memory = &harvest->memory;
    struct call_value values[VALUE_LIMIT];
    call_values_read(stored, names, values);
    for (const struct call_value *read = values; read < values + names->count; read++) {
        Stored__Value *value = PROTO_NEW(memory, value);
        if (read->text) {
            value->known_case = STORED__VALUE__KNOWN_TEXT;
            value->text = (char *)proto_bytes(memory, read->text, strlen(read->text) + 1).data;
        } else if (read->is_known) {
            value->known_case = STORED__VALUE__KNOWN_NUMBER;
            value->number = read->number;
        }
        PROTO_PUSH(memory, call, values, value);
    }
    call_values_free(values, names->count);
    for (uint32_t i = 0; stored->has_counters && i < harvest->counter_count; i++)
        PROTO_PUSH(memory, call, counts, stored->counters[i]);
}

static Stored__SlowCall *read_call(struct harvest *harvest, const struct fold *fold,
                                   const struct kept_call *kept, const struct value_names *names)
{
    Stored__SlowCall *call = PROTO_NEW(&harvest->memory, slow_call);
    call->duration = ticks_of((double)kept->duration);
    call->started_at = kept->started_at;
    call->off_cpu_ns = fold->state->is_off_cpu_unknown ? NAN : (double)kept->off_cpu_ns;
    call->tid = kept->tid;
    if (fold_holds(fold, kept->values, sizeof(struct call_values)))
        add_values(harvest, FOLD_AT(fold, call_values, kept->values), names, call);
    if (!harvest->sink->is_watching && fold_holds(fold, kept->stack, sizeof(struct kept_stack))) {
        const struct kept_stack *stack = FOLD_AT(fold, kept_stack, kept->stack);
        if (fold_holds(fold, kept->stack, sizeof *stack + stack->size))
            stack_names_read(harvest, stack, call);
    }
    if (kept->inside_count <= INNER_CALL_LIMIT &&
        fold_holds(fold, kept->inside, kept->inside_count * sizeof(struct kept_inner_call)))
        add_inside(&(struct inner_tree){harvest, FOLD_AT(fold, kept_inner_call, kept->inside),
                                        kept->inside_count, 0, call});
    return call;
}

static void add_slowest(struct harvest *harvest, const struct fold *fold,
                        const struct function_stats *stats, Stored__Named *stored)
{
    const struct named_function *named = FOLD_AT(fold, named_function, stats->named);
    const struct catalog *catalog = NULL;
    const struct catalog_entry *entry = harvest_entry(harvest, stats->function, &catalog);
    if (!entry || named->kept_count > SLOWEST_LIMIT ||
        !fold_holds(fold, stats->named, sizeof *named + named->kept_count * sizeof *named->kept))
        return;
    struct known_name *known = NULL;
    const struct value_names names =
        call_values_names(&known, entry->values ? catalog_string(catalog, entry->values) : "");
    for (const struct kept_call *kept = named->kept; kept < named->kept + named->kept_count; kept++)
        if (kept->started_at)
            PROTO_PUSH(&harvest->memory, stored, slowest, read_call(harvest, fold, kept, &names));
    call_values_free_names(&known);
}

static void add_counts(struct harvest *harvest, const struct fold *fold,
                       const struct named_function *named, Stored__Named *stored)
{
    const uint32_t count = harvest->counter_count;
    if (!fold_holds(fold, named->counters, count * sizeof(struct function_stats)))
        return;
    for (uint32_t i = 0; i < count; i++) {
        const struct function_stats *stats = FOLD_AT(fold, function_stats, named->counters) + i;
        Stored__FunctionCounts *counts = PROTO_NEW(&harvest->memory, function_counts);
        counts->per_call = stored_durations_of(&harvest->memory, fold, stats, &(bool){true});
        counts->outermost = ticks_of((double)stats->sum - (double)stats->recursive_sum);
        if (fold_holds(fold, named->turns, count * sizeof(struct counter_turns))) {
            const struct counter_turns *turns = FOLD_AT(fold, counter_turns, named->turns) + i;
            counts->with_turns = harvest_count(harvest, &turns->outermost);
            counts->missed_calls = turns->missed_calls;
        }
        PROTO_PUSH(&harvest->memory, stored, counts, counts);
    }
}

Stored__Named *slow_call_reader_read(struct harvest *harvest, const struct fold *fold,
                                     const struct function_stats *stats)
{
    if (!fold_holds(fold, stats->named, sizeof(struct named_function)))
        return NULL;
    const struct named_function *named = FOLD_AT(fold, named_function, stats->named);
    const double outermost_ns =
        ticks_of((double)(stats->sum - stats->recursive_sum)) * harvest->ns_per_tick;
    Stored__Named *stored = PROTO_NEW(&harvest->memory, named);
    stored->off_cpu_ns = fold->state->is_off_cpu_unknown || stats->min == INT64_MAX
                             ? NAN
                             : fmax(fmin((double)named->off_cpu_ns, outermost_ns), 0);
    add_counts(harvest, fold, named, stored);
    add_slowest(harvest, fold, stats, stored);
    return stored;
}
