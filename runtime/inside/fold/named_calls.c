#include "runtime/inside/fold/named_calls.h"

#include "runtime/inside/fold/call_tree.h"
#include "runtime/inside/fold/call_values.h"
#include "runtime/inside/fold/durations.h"
#include "runtime/inside/system/syscall.h"

#include <string.h>

static struct named_function *named_of(const struct fold *fold, heap_ref stats)
{
    return FOLD_AT(fold, named_function, FOLD_AT(fold, function_stats, stats)->named);
}

static struct kept_call *fastest_kept(struct named_function *named)
{
    struct kept_call *fastest = named->kept;
    for (struct kept_call *call = named->kept; call < named->kept + named->kept_count; call++) {
        if (!call->started_at)
            return call;
        fastest = call->duration < fastest->duration ? call : fastest;
    }
    return fastest;
}

static void set_threshold(struct fold *fold, heap_ref ref)
{
    struct named_function *named = named_of(fold, ref);
    const struct kept_call *fastest = fastest_kept(named);
    struct function_stats *stats = FOLD_AT(fold, function_stats, ref);
    stats->slow_threshold = !named->kept_count    ? INT64_MAX
                            : fastest->started_at ? fastest->duration
                                                  : INT64_MIN;
    fold->thread->set_patience(fold, stats->function, stats->slow_threshold);
}

void named_calls_begin(struct fold *fold, heap_ref stats)
{
    FOLD_AT(fold, function_stats, stats)->slow_threshold = INT64_MAX;
    if (!fold->thread || !fold->thread->is_named(FOLD_AT(fold, function_stats, stats)->function))
        return;
    const heap_ref named = fold_allocate(
        fold, (uint32_t)(sizeof(struct named_function) + fold->slowest * sizeof(struct kept_call)));
    if (!named)
        return;
    FOLD_AT(fold, named_function, named)->kept_count = fold->slowest;
    FOLD_AT(fold, function_stats, stats)->named = named;
    set_threshold(fold, stats);
}

void named_calls_clear(struct fold *fold, heap_ref stats)
{
    struct named_function *named = named_of(fold, stats);
    named->off_cpu_ns = 0;
    for (uint32_t i = 0; i < named->kept_count; i++)
        named->kept[i].started_at = 0;
    for (uint32_t i = 0; named->counters && i < fold->counter_count; i++)
        durations_clear(fold, named->counters + i * (uint32_t)sizeof(struct function_stats));
    for (uint32_t i = 0; named->turns && i < fold->counter_count; i++) {
        struct counter_turns *turns = FOLD_AT(fold, counter_turns, named->turns) + i;
        *turns = (struct counter_turns){.opened = turns->opened};
    }
    set_threshold(fold, stats);
}

static void open_counters(struct fold *fold, heap_ref stats)
{
    if (!named_of(fold, stats)->turns) {
        const heap_ref added =
            fold_allocate(fold, fold->counter_count * (uint32_t)sizeof(struct counter_turns));
        named_of(fold, stats)->turns = added;
    }
    const heap_ref turns = named_of(fold, stats)->turns;
    struct call_values *values = turns ? call_values_of_top(fold, fold_top(fold)->stack) : NULL;
    if (!values)
        return;
    const bool is_outermost = FOLD_AT(fold, function_stats, stats)->open <= 1;
    for (uint32_t i = 0; i < fold->counter_count; i++) {
        values->counters[i] = counter_value_stamp(&fold->counters[i]);
        if (is_outermost)
            FOLD_AT(fold, counter_turns, turns)[i].opened = fold->counters[i];
    }
    values->has_counters = true;
}

void named_calls_open(struct fold *fold)
{
    fold->thread->update_off_cpu(fold);
    fold_top(fold)->off_cpu_before = fold->state->off_cpu_ns;
    if (fold->counter_count)
        open_counters(fold, FOLD_AT(fold, call_node, fold_top(fold)->node)->stats);
}

static heap_ref counters_of(struct fold *fold, heap_ref stats)
{
    if (named_of(fold, stats)->counters)
        return named_of(fold, stats)->counters;
    const heap_ref added =
        fold_allocate(fold, fold->counter_count * (uint32_t)sizeof(struct function_stats));
    for (uint32_t i = 0; added && i < fold->counter_count; i++)
        FOLD_AT(fold, function_stats, added)[i].min = INT64_MAX;
    return named_of(fold, stats)->counters = added;
}

static void close_counters(struct fold *fold, heap_ref stats, heap_ref values, bool is_recursive)
{
    heap_ref ref = fold->live && named_of(fold, stats)->turns ? counters_of(fold, stats) : 0;
    FOLD_AT(fold, call_values, values)->has_counters = ref != 0;
    for (uint32_t i = 0; ref && i < fold->counter_count;
         i++, ref += (heap_ref)sizeof(struct function_stats)) {
        struct counter_turns *turns =
            FOLD_AT(fold, counter_turns, named_of(fold, stats)->turns) + i;
        if (!is_recursive) {
            const struct counter_value span =
                counter_value_between(&turns->opened, &fold->counters[i]);
            counter_value_add(&turns->outermost, &span);
            turns->opened = fold->counters[i]; /* the calls of fibers overlap */
        }
        uint64_t *count = &FOLD_AT(fold, call_values, values)->counters[i];
        if (*count < fold->whole_since[i]) {
            *count = COUNT_MISSED;
            turns->missed_calls++;
            continue;
        }
        *count = counter_value_stamp(&fold->counters[i]) - *count;
        const int64_t amount = (int64_t)(*count << TIME_UNIT_SHIFT);
        FOLD_AT(fold, function_stats, ref)->recursive_sum += is_recursive ? amount : 0;
        durations_add(fold, fold->heap, ref, amount, 1);
    }
}

void named_calls_add_inner(struct fold *fold, heap_ref anchor, heap_ref node, uint64_t calls,
                           int64_t time)
{
    if (FOLD_AT(fold, call_node, node)->stats == anchor || !fold->slowest)
        return;
    heap_ref ref = FOLD_AT(fold, call_node, node)->tally;
    if (!ref && !(ref = fold_allocate(fold, sizeof(struct inner_tally))))
        return;
    FOLD_AT(fold, call_node, node)->tally = ref;
    struct inner_tally *tally = FOLD_AT(fold, inner_tally, ref);
    const int64_t since = FOLD_AT(fold, function_stats, anchor)->opened_at;
    if (tally->since != since) {
        struct named_function *named = named_of(fold, anchor);
        *tally = (struct inner_tally){.since = since,
                                      .node = node,
                                      .next = named->tallies_since == since ? named->tallies : 0};
        signal_fence();
        named->tallies = ref;
        named->tallies_since = since;
    }
    tally->calls += calls;
    tally->time += time;
}

/* Returns how many are kept. */
static uint32_t keep_inside(const struct fold *fold, const struct named_function *named,
                            struct kept_inner_call *kept)
{
    uint32_t count = 0;
    heap_ref ref = named->tallies;
    /* A node beyond the tree's limits serves many contexts, and may have left this list. */
    for (uint32_t steps = fold->state->node_count; ref && steps; steps--) {
        const struct inner_tally *tally = FOLD_AT(fold, inner_tally, ref);
        if (tally->since != named->tallies_since)
            break;
        uint32_t place = count;
        count += count < INNER_CALL_LIMIT;
        for (; place && kept[place - 1].time < tally->time; place--)
            if (place < INNER_CALL_LIMIT)
                kept[place] = kept[place - 1];
        const struct call_node *node = FOLD_AT(fold, call_node, tally->node);
        if (place < INNER_CALL_LIMIT)
            kept[place] = (struct kept_inner_call){
                tally->calls, tally->time,    tally->node,
                node->parent, node->function, fold_stats_of(fold, tally->node)->pace.granted > 0};
        ref = tally->next;
    }
    return count;
}

static void keep(struct fold *fold, heap_ref stats, const struct call_frame *frame,
                 struct kept_call call, bool has_inside)
{
    struct kept_call *place = fastest_kept(named_of(fold, stats));
    const heap_ref place_ref = (heap_ref)((char *)place - fold->heap);
    place->started_at = 0;
    signal_fence();
    const struct kept_call old = *place;
    const bool has_values = frame->flags & FRAME_HAS_VALUES;
    call.values =
        old.values || !has_values ? old.values : fold_allocate(fold, sizeof(struct call_values));
    if (call.values && has_values)
        memcpy(fold->heap + call.values, fold->heap + frame->values,
               offsetof(struct call_values, text) +
                   FOLD_AT(fold, call_values, frame->values)->text_size);
    else if (call.values)
        memset(fold->heap + call.values, 0, offsetof(struct call_values, text_size));
    call.inside = old.inside || !has_inside
                      ? old.inside
                      : fold_allocate(fold, INNER_CALL_LIMIT * sizeof(struct kept_inner_call));
    if (call.inside && has_inside)
        call.inside_count =
            keep_inside(fold, named_of(fold, stats), FOLD_AT(fold, kept_inner_call, call.inside));
    call.stack = fold->thread->copy_stack(fold, old.stack);
    place = FOLD_AT(fold, kept_call, place_ref);
    *place = call;
    signal_fence();
    place->started_at = frame->started_at;
    set_threshold(fold, stats);
}

void named_calls_close(struct fold *fold, const struct call_frame *frame, int64_t duration,
                       bool is_recursive)
{
    if (fold->live)
        fold->thread->update_off_cpu(fold);
    const heap_ref stats = FOLD_AT(fold, call_node, frame->node)->stats;
    if (frame->flags & FRAME_HAS_VALUES && FOLD_AT(fold, call_values, frame->values)->has_counters)
        close_counters(fold, stats, frame->values, is_recursive);
    struct named_function *named = named_of(fold, stats);
    const int64_t off_cpu_ns = fold->state->off_cpu_ns - frame->off_cpu_before;
    named->off_cpu_ns += is_recursive ? 0 : off_cpu_ns;
    if (duration > FOLD_AT(fold, function_stats, stats)->slow_threshold)
        keep(fold, stats, frame,
             (struct kept_call){.duration = duration, .off_cpu_ns = off_cpu_ns, .tid = fold->tid},
             !is_recursive && named->tallies_since == frame->start);
}
