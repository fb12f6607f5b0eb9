/* The general case of folding: any event on any stack. fold_records.c takes the common ones. */
#include "runtime/inside/fold/fold.h"

#include "runtime/inside/fold/call_tree.h"
#include "runtime/inside/fold/call_values.h"
#include "runtime/inside/fold/durations.h"
#include "runtime/inside/fold/named_calls.h"
#include "runtime/inside/fold/parking.h"
#include "runtime/inside/system/syscall.h"

enum {
    FIRST_FRAME_COUNT = 32,
    FRAME_LIMIT = 4 * 1024 * 1024,
    /* Endless tail calls never return. Past this many, each is closed at its jump. */
    TAIL_CHAIN_LIMIT = 64,
};

static bool reserve_frames(struct fold *fold, uint32_t count)
{
    struct fold_state *state = fold->state;
    const uint32_t size = count * (uint32_t)sizeof(struct call_frame);
    const heap_ref frames = count <= FRAME_LIMIT ? fold_allocate(fold, size) : 0;
    if (!frames)
        return false;
    const uint32_t depth = (state->top - state->frames) / sizeof(struct call_frame);
    for (uint32_t i = 0; state->frames && i <= depth; i++)
        FOLD_AT(fold, call_frame, frames)[i] = FOLD_AT(fold, call_frame, state->frames)[i];
    signal_fence();
    /* `top` goes first: fold_recover() can work out the others from it. */
    state->top = frames + depth * (uint32_t)sizeof(struct call_frame);
    signal_fence();
    state->frames = frames;
    signal_fence();
    state->frames_end = frames + size;
    return true;
}

bool fold_begin(struct fold *fold)
{
    const heap_ref root = call_tree_begin(fold);
    if (!root || !reserve_frames(fold, FIRST_FRAME_COUNT))
        return false;
    *fold_top(fold) =
        (struct call_frame){.node = root, .function = FUNCTION_ID_LIMIT, .flags = FRAME_ROOT};
    return true;
}

void fold_recover(struct fold *fold)
{
    struct fold_state *state = fold->state;
    fold->live = NULL;
    if (fold->trace)
        fold->trace->room = 0;
    if (state->top < state->frames_end)
        return;
    heap_ref root = state->top;
    while (!(FOLD_AT(fold, call_frame, root)->flags & FRAME_ROOT))
        root -= (heap_ref)sizeof(struct call_frame);
    state->frames = root;
    signal_fence();
    state->frames_end = state->top + (heap_ref)sizeof(struct call_frame);
}

void fold_advance(struct fold *fold, int64_t now)
{
    FOLD_AT(fold, call_node, fold_top(fold)->node)->self += now - fold->state->last;
    fold->state->last = now;
}

static struct call_frame *push(struct fold *fold, const struct call_frame *frame)
{
    struct fold_state *state = fold->state;
    const uint32_t capacity = (state->frames_end - state->frames) / sizeof *frame;
    if (state->top + sizeof *frame >= state->frames_end && !reserve_frames(fold, capacity * 2))
        return NULL;
    struct function_stats *stats = fold_stats_of(fold, frame->node);
    fold_top(fold)[1] = *frame;
    fold_top(fold)[1].anchor =
        stats->named ? FOLD_AT(fold, call_node, frame->node)->stats : fold_top(fold)->anchor;
    signal_fence();
    state->top += sizeof *frame;
    if (stats->open++ == 0)
        stats->opened_at = frame->start;
    return fold_top(fold);
}

static void add_overhead(struct call_frame *frame, int64_t time)
{
    frame->overhead = time + (frame->flags & FRAME_HAS_OVERHEAD ? frame->overhead : 0);
    frame->flags |= FRAME_HAS_OVERHEAD;
}

static void adjust_self(struct fold *fold, heap_ref node, int64_t time)
{
    if (node && time) {
        FOLD_AT(fold, call_node, node)->self += time;
        fold_stats_of(fold, node)->flags |= FUNCTION_SELF_ESTIMATED;
    }
}

void fold_move_self(struct fold *fold, heap_ref from, heap_ref to, int64_t time)
{
    if (from != to) {
        adjust_self(fold, from, -time);
        adjust_self(fold, to, time);
    }
}

void fold_remove_overhead(struct fold *fold, struct call_frame *frame, int64_t time)
{
    adjust_self(fold, frame->node, -time);
    add_overhead(frame, time);
}

/* Removes the top frame, and tells whether it lay inside another call of its function. A call
 * that is open below it but began later belongs to another fiber. */
static bool pop(struct fold *fold, struct call_frame *frame)
{
    *frame = *fold_top(fold);
    struct function_stats *stats = fold_stats_of(fold, frame->node);
    stats->open -= stats->open > 0;
    fold->state->top -= (heap_ref)sizeof *frame;
    if (frame->flags & FRAME_HAS_OVERHEAD)
        add_overhead(fold_top(fold), frame->overhead);
    else
        frame->overhead = 0;
    return stats->open > 0 && stats->opened_at <= frame->start;
}

/* The calls that a timed call stands for were all made in its window, which bounds how many of them
 * can have taken this long. That keeps one interrupted call from being multiplied. */
static uint32_t plausible_weight(struct fold *fold, const struct call_frame *frame,
                                 int64_t duration)
{
    if (!(frame->flags & FRAME_PACED))
        return 1;
    /* The others of this length are found and timed, unless recursion hides them or they
     * make no probed call. */
    if (fold->thread && duration >= FOUND_CALL_LENGTH && fold->looked_at > frame->start &&
        fold->thread->count_calls(fold, frame->function) == frame->call_number)
        return 1;
    const int64_t window = frame->window < 0 ? 0 : frame->window;
    if (duration <= 0 || (int128)duration * (frame->weight - 1) <= window)
        return frame->weight;
    return (uint32_t)(window / duration) + 1;
}

/* The untimed calls that the frame stands for took their time out of their real caller's, which
 * may itself be untimed and so be counted in the frame below. */
static void spread_self_time(struct fold *fold, const struct call_frame *frame, int64_t duration,
                             uint32_t weight)
{
    const heap_ref below = fold_top(fold)->node;
    const heap_ref caller = call_tree_child(fold, below, frame->caller);
    /* An untimed caller of a long call is found, and is not estimated from its timed calls. */
    if (duration < LOOK_INTERVAL)
        fold_move_self(fold, caller, below, duration);
    fold_move_self(fold, caller, frame->node, duration * (weight - 1));
}

static void close_paced(struct fold *fold, const struct call_frame *frame, int64_t duration,
                        uint32_t weight, bool is_recursive)
{
    struct function_stats *stats = fold_stats_of(fold, frame->node);
    stats->extra_weight += weight - 1;
    stats->outermost_paced += is_recursive ? 0 : duration;
    stats->pace.typical_duration += (duration - stats->pace.typical_duration) / 4;
    if (fold->thread)
        stats->recursive_calls +=
            (fold->thread->count_calls(fold, frame->function) - frame->call_number) * weight;
    if (frame->flags & FRAME_WAS_FOUND)
        stats->pace.timed_at += duration; /* the next timed call does not stand for this time */
    if (frame->caller != FUNCTION_ID_NONE)
        spread_self_time(fold, frame, duration, weight);
}

void fold_let_go(struct fold *fold, const struct call_frame *frame, uint32_t trace_flags,
                 uint64_t ticks, int64_t duration)
{
    const bool has_values = frame->flags & FRAME_HAS_VALUES;
    if (fold->trace)
        trace_writer_put(fold->trace, frame->function, trace_flags, frame->started_at, ticks,
                         duration, has_values ? FOLD_AT(fold, call_values, frame->values) : NULL);
    if (has_values)
        call_values_release(fold, frame->values);
}

static void close_top(struct fold *fold, int64_t now, bool is_lower_bound)
{
    struct call_frame frame;
    const bool is_recursive = pop(fold, &frame);
    const int64_t duration = now - frame.start;
    const uint32_t weight = plausible_weight(fold, &frame, duration);
    const heap_ref ref = FOLD_AT(fold, call_node, frame.node)->stats;
    struct function_stats *stats = FOLD_AT(fold, function_stats, ref);
    if (frame.flags & FRAME_IS_CARRIED) {
        stats->open_ended_sum += is_recursive ? 0 : duration;
        fold_let_go(fold, &frame, 0, fold_ticks(fold, now), duration);
        return;
    }
    stats->flags |= is_lower_bound ? FUNCTION_CUT_SHORT : 0;
    if (is_recursive)
        stats->recursive_sum += (int128)duration * weight;
    else
        stats->overhead_inside += frame.overhead;
    durations_add(fold, fold->heap, ref, duration, weight);
    if (frame.flags & FRAME_PACED)
        close_paced(fold, &frame, duration, weight, is_recursive);
    if (fold_top(fold)->anchor)
        named_calls_add_inner(fold, fold_top(fold)->anchor, frame.node, 1,
                              fold_top(fold)->node == frame.node ? 0 : duration);
    if (frame.anchor == ref)
        named_calls_close(fold, &frame, duration, is_recursive);
    fold_let_go(fold, &frame, 0, fold_ticks(fold, now), duration);
}

/* Removes the top frame though its end was not seen, and credits the time that was. */
static struct parked_call cut_top(struct fold *fold, enum trace_flag why)
{
    struct parked_call call = {0};
    if (!pop(fold, &call.frame)) {
        struct function_stats *stats = fold_stats_of(fold, call.frame.node);
        call.credited = fold->state->last - call.frame.start;
        stats->open_ended_sum += call.credited;
        stats->overhead_inside += call.frame.overhead;
    }
    const int64_t last = fold->state->last;
    fold_let_go(fold, &call.frame, why, fold_ticks(fold, last), last - call.frame.start);
    call.frame.flags &= ~(uint32_t)(FRAME_HAS_OVERHEAD | FRAME_HAS_VALUES);
    return call;
}

static bool is_on_signal_stack(const struct fold *fold, uint32_t stack)
{
    return stack - fold->state->signal_stack < fold->state->signal_stack_size;
}

/* Whether an event at `stack` shows that the top frame is no longer on the running stack. */
static bool is_top_gone(const struct fold *fold, uint32_t stack, enum event_kind kind)
{
    const struct call_frame *top = fold_top(fold);
    if (top->flags & FRAME_ROOT)
        return false;
    const bool top_is_handler = is_on_signal_stack(fold, top->stack);
    if (top_is_handler != is_on_signal_stack(fold, stack))
        return top_is_handler;
    if (top->stack == stack)
        return kind == EVENT_ENTRY && !(top->flags & FRAME_EXPECTS_ENTRY);
    return (int32_t)(top->stack - stack) < 0;
}

static void park_gone_frames(struct fold *fold, uint32_t stack, enum event_kind kind)
{
    if (!is_top_gone(fold, stack, kind))
        return;
    if (fold->thread && fold_top(fold)->stack != stack)
        fold->thread->find_signal_stack(fold);
    bool is_gone = is_top_gone(fold, stack, kind);
    while (is_gone) {
        struct parked_call call = cut_top(fold, TRACE_UNWOUND);
        fold_stats_of(fold, call.frame.node)->unwound++;
        /* A tail chain goes as a whole. */
        is_gone = (call.frame.flags & FRAME_TAIL_CALLED && !(fold_top(fold)->flags & FRAME_ROOT)) ||
                  is_top_gone(fold, stack, kind);
        if (is_gone) {
            call.parent_stack = fold_top(fold)->stack;
            call.parent_function = fold_top(fold)->function;
        }
        parking_add(fold, &call);
    }
}

/* Puts a parked call and its parked callers back on the stack: its fiber is running again. */
static void resume(struct fold *fold, uint32_t stack, uint32_t function)
{
    const heap_ref base = fold->state->top - fold->state->frames;
    struct parked_call call;
    while (parking_take(fold, stack, function, &call)) {
        struct function_stats *stats = fold_stats_of(fold, call.frame.node);
        /* The trace already has the part before the switch. */
        call.frame.started_at = fold_ticks(fold, fold->state->last);
        /* Where calls pass untimed, this may be the return of a later one. */
        if (stats->pace.granted || !push(fold, &call.frame))
            break;
        stats = fold_stats_of(fold, call.frame.node);
        stats->unwound--;
        stats->open_ended_sum -= call.credited;
        if (call.frame.start < stats->opened_at)
            stats->opened_at = call.frame.start;
        stack = call.parent_stack;
        function = call.parent_function;
    }
    /* They were found from the inside out. */
    struct call_frame *outer = FOLD_AT(fold, call_frame, fold->state->frames + base) + 1;
    for (struct call_frame *inner = fold_top(fold); outer < inner; outer++, inner--) {
        const struct call_frame swapped = *outer;
        *outer = *inner;
        *inner = swapped;
    }
}

struct call_frame *fold_entry(struct fold *fold, uint32_t function, uint32_t stack, int64_t now,
                              heap_ref node)
{
    park_gone_frames(fold, stack, EVENT_ENTRY);
    fold_advance(fold, now);
    struct call_frame frame = {.start = now,
                               .stack = stack,
                               .function = function,
                               .started_at = fold_ticks(fold, now),
                               .off_cpu_before = fold->state->off_cpu_ns};
    if (fold_top(fold)->stack == stack && fold_top(fold)->flags & FRAME_EXPECTS_ENTRY) {
        if (fold_top(fold)->flags & FRAME_TAIL_CALLED &&
            fold_top(fold)->chain_length >= TAIL_CHAIN_LIMIT)
            close_top(fold, now, true);
        struct call_frame *caller = fold_top(fold);
        caller->flags &= ~(uint32_t)FRAME_EXPECTS_ENTRY;
        frame.flags = FRAME_TAIL_CALLED;
        frame.chain_length = caller->flags & FRAME_TAIL_CALLED ? caller->chain_length + 1 : 1;
    }
    if (is_on_signal_stack(fold, stack))
        frame.flags |= FRAME_ON_SIGNAL_STACK;
    frame.node = node ? node : call_tree_child(fold, fold_top(fold)->node, function);
    if (!frame.node) {
        fold->lost_events++;
        return NULL;
    }
    FOLD_AT(fold, call_node, frame.node)->calls++;
    if (!push(fold, &frame))
        return NULL;
    if (fold->live && fold_stats_of(fold, frame.node)->named)
        named_calls_open(fold);
    return fold_top(fold);
}

static bool is_exit_of_top(const struct fold *fold, uint32_t function, uint32_t stack)
{
    const struct call_frame *top = fold_top(fold);
    return top->stack == stack && (top->function == function || top->flags & FRAME_LEFT);
}

/* Ends the top call, and those that tail-called it. */
static void close_chain(struct fold *fold, int64_t now, bool is_lower_bound)
{
    const uint32_t stack = fold_top(fold)->stack;
    do
        close_top(fold, now, is_lower_bound);
    while (fold_top(fold)->stack == stack && fold_top(fold)->flags & FRAME_LEFT);
}

static void leave(struct fold *fold, uint32_t site, uint32_t stack, int64_t now)
{
    const uint32_t function = site_function(site);
    const enum event_kind kind = site_kind(site);
    if (!is_exit_of_top(fold, function, stack))
        resume(fold, stack, function);
    fold_advance(fold, now);
    if (!is_exit_of_top(fold, function, stack)) {
        const heap_ref home = call_tree_home(fold, function);
        if (home)
            fold_stats_of(fold, home)->stray_returns++;
    } else if (kind == EVENT_TAIL_ENTER) {
        fold_top(fold)->flags |= FRAME_LEFT | FRAME_EXPECTS_ENTRY;
    } else if (kind == EVENT_TAIL_AWAIT) {
        fold_top(fold)->flags |= FRAME_LEFT;
    } else {
        close_chain(fold, now, kind != EVENT_RETURN);
    }
}

void fold_event(struct fold *fold, uint32_t site, uint32_t stack, int64_t now)
{
    if (site_kind(site) == EVENT_ENTRY) {
        fold_entry(fold, site_function(site), stack, now, 0);
    } else {
        park_gone_frames(fold, stack, site_kind(site));
        leave(fold, site, stack, now);
    }
}

void fold_late_record(struct fold *fold, const struct record *record)
{
    if (site_kind(record->site) != EVENT_ENTRY)
        return;
    const heap_ref home = call_tree_home(fold, site_function(record->site));
    if (home)
        FOLD_AT(fold, call_node, home)->calls++;
    else
        fold->lost_events++;
}

void fold_finish(struct fold *fold)
{
    while (!(fold_top(fold)->flags & FRAME_ROOT))
        fold_stats_of(fold, cut_top(fold, TRACE_UNFINISHED).frame.node)->unfinished++;
}

bool fold_adopt(struct fold *fold, const struct call_frame *frame)
{
    struct call_frame adopted = *frame;
    adopted.flags &= ~(uint32_t)(FRAME_ROOT | FRAME_HAS_VALUES);
    adopted.node = call_tree_child(fold, fold_top(fold)->node, frame->function);
    return adopted.node && push(fold, &adopted);
}
