#include "runtime/inside/record/pacing.h"

#include "runtime/inside/fold/call_tree.h"
#include "runtime/inside/record/arch/arch.h"
#include "runtime/inside/record/code_map.h"
#include "runtime/inside/record/lane.h"
#include "runtime/inside/record/store.h"

/* Spans are in ticks. They need no accuracy, so any clock from 1 to 5 GHz will do. */
#define TICKS(count) ((int64_t)(count) << TIME_UNIT_SHIFT)

static const int64_t first_credit = TICKS(5000000);
static const int64_t window_length = TICKS(500000);
static const int64_t least_spacing = TICKS(256);
static const int64_t largest_spacing = TICKS(1 << 30);

enum {
    BUDGET_PERCENT = 2,
    WARM_UP_CALLS = 4,
    /* Every call is timed up to here, as long as the thread's spare timings last. */
    GENEROUS_WARM_UP_CALLS = 128,
    SPARE_TIMINGS = 16 * 1024,
    /* Timing a long call costs at most 1/64 of it. */
    LONG_CALL_COSTS = 64,
    /* These bound how long a function can go unobserved after its behaviour changes. Where few are
     * paced, their statistics stay in the cache and a timed call costs less. */
    PERIOD_FOR_EACH_PACED = 512,
    PERIOD_LIMIT = 8192,
    /* Starting the first perf event on a machine takes milliseconds, so short runs do without. */
    UNTIMED_CALLS_BEFORE_CPU_SAMPLES = 1 << 20,
};

void pacer_begin(struct pacer *pacer, uint64_t seed)
{
    *pacer =
        (struct pacer){.credit = first_credit, .spare_timings = SPARE_TIMINGS, .random = seed | 1};
}

static void pay(struct pacer *pacer, int64_t now)
{
    const int64_t cost = pacer->unpaid;
    pacer->unpaid = 0;
    if (!pacer->window_start)
        pacer->window_start = now;
    pacer->window_cost += cost;
    /* An interrupt, or a page fault, is not the typical cost. */
    const int64_t capped =
        cost < 2 * pacer->typical_cost + TICKS(64) ? cost : 2 * pacer->typical_cost + TICKS(64);
    pacer->typical_cost += (capped - pacer->typical_cost) / 64;
    const int64_t elapsed = now - pacer->window_start;
    if (elapsed < window_length && pacer->window_cost < window_length / 8)
        return;

    const int64_t allowed = elapsed / 100 * BUDGET_PERCENT;
    pacer->credit += allowed - pacer->window_cost;
    if (pacer->credit > first_credit)
        pacer->credit = first_credit;
    if (pacer->credit < 0) {
        pacer->credit = 0;
        if (pacer->spacing < largest_spacing)
            pacer->spacing = pacer->spacing ? pacer->spacing + pacer->spacing / 2 : least_spacing;
    } else if (pacer->window_cost < allowed / 2) {
        pacer->spacing = pacer->spacing > least_spacing ? pacer->spacing - pacer->spacing / 8 : 0;
    }
    pacer->window_start = now;
    pacer->window_cost = 0;
}

static uint32_t random_below(struct pacer *pacer, uint32_t bound)
{
    pacer->random = pacer->random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (uint32_t)((pacer->random >> 32) * bound >> 32);
}

static uint32_t choose_period(struct pacer *pacer, const struct function_stats *stats)
{
    const struct pace *pace = &stats->pace;
    const int64_t calls = (int64_t)(pace->timings + pace->granted);
    const int64_t long_call = pacer->typical_cost * LONG_CALL_COSTS;
    if (!pacer->spacing || pace->timings < WARM_UP_CALLS || pace->typical_duration >= long_call ||
        stats->sum - stats->recursive_sum >= (int128)long_call * calls)
        return 1;
    if (pace->timings < GENEROUS_WARM_UP_CALLS && !pace->granted && pacer->spare_timings) {
        pacer->spare_timings--;
        return 1;
    }
    const int64_t share = PERIOD_FOR_EACH_PACED * (int64_t)(pacer->paced_functions | 1);
    const int64_t most = share < PERIOD_LIMIT ? share : PERIOD_LIMIT;
    /* No more than the calls so far, so that a short burst cannot hide those that come long after.
     */
    const int64_t limit = calls < most ? calls : most;
    const int64_t period =
        pace->recent_time > 0 ? pacer->spacing * pace->recent_calls / pace->recent_time : limit;
    return (uint32_t)(period < 1 ? 1 : period > limit ? limit : period);
}

static uint32_t choose_skip(struct pacer *pacer, struct function_stats *stats,
                            const struct call_frame *frame)
{
    struct pace *pace = &stats->pace;
    if (pace->timings++) {
        pace->recent_time += frame->window - pace->recent_time / 4;
        pace->recent_calls += frame->weight - pace->recent_calls / 4;
    }
    pace->timed_at = frame->start;
    /* Random, so that it cannot fall into step with a pattern in the program. */
    pace->skipping = random_below(pacer, 2 * choose_period(pacer, stats) - 1);
    pace->granted += pace->skipping;
    return pace->skipping;
}

/* After a tail jump, the return address leads to the call of the function that made it. */
static uint32_t find_caller(const struct call_frame *frame, uintptr_t return_address)
{
    const struct call_site site = code_map_call_site(return_address);
    if (frame->flags & FRAME_TAIL_CALLED || site.caller == FUNCTION_ID_NONE)
        return frame[-1].function;
    return site.callee != FUNCTION_ID_NONE && site.callee != frame->function ? site.callee
                                                                             : site.caller;
}

/* CPU samples put a paced function into the tree, so its timed calls need no context. */
static heap_ref home_if_paced(struct lane *lane, const struct counter_slot *slot)
{
    if (!slot->home)
        return 0;
    /* Its statistics lie just before it, and are almost never in the cache. */
    for (size_t back = 0; back <= sizeof(struct function_stats); back += 64)
        __builtin_prefetch(lane->fold.heap + slot->home - back, 1);
    const struct pace *pace = &fold_stats_of(&lane->fold, slot->home)->pace;
    const bool is_short = pace->typical_duration < lane->pacer.typical_cost * LONG_CALL_COSTS;
    return pace->granted && is_short ? slot->home : 0;
}

uint32_t pacing_enter(struct lane *lane, uint32_t function, const uint64_t *stack_pointer,
                      int64_t now)
{
    struct pacer *pacer = &lane->pacer;
    struct fold *fold = &lane->fold;
    pay(pacer, now);
    if (pacer->untimed_calls > UNTIMED_CALLS_BEFORE_CPU_SAMPLES && !lane->cpu_samples.is_tried)
        cpu_samples_start(&lane->cpu_samples);

    const bool has_cpu_samples = lane->cpu_samples.page != NULL;
    if (pacer->spacing || pacer->untimed_calls)
        long_calls_look(lane, stack_pointer, now);
    struct counter_slot *slot = lane_counter(lane, function);
    const heap_ref node =
        has_cpu_samples && !fold_top(fold)->anchor ? home_if_paced(lane, slot) : 0;
    struct call_frame *frame =
        fold_entry(fold, function, (uint32_t)(uintptr_t)stack_pointer, now, node);
    if (!frame)
        return 0;
    struct function_stats *stats = fold_stats_of(fold, frame->node);
    const uint32_t skipped = stats->pace.skipping;
    frame->weight = skipped + 1;
    frame->window = now - stats->pace.timed_at;
    frame->call_number = fold->thread->count_calls(fold, function);
    frame->flags |= FRAME_PACED;
    FOLD_AT(fold, call_node, frame->node)->calls += skipped;
    pacer->untimed_calls += skipped;
    if (!has_cpu_samples && (pacer->spacing || pacer->untimed_calls))
        frame->caller = find_caller(frame, arch_return_address(stack_pointer));
    if (!has_cpu_samples && skipped)
        fold_remove_overhead(fold, frame - 1,
                             (int64_t)skipped * store_header()->costs.counted_call);
    const uint32_t skip = choose_skip(pacer, stats, frame);
    if (skip && !slot->home) {
        slot->home = call_tree_home(fold, function);
        pacer->paced_functions++;
    }
    return skip;
}

/* A hot function that now and then does something long is rarely timed when it does. But the long
 * callee is, and its return address says whose time that was. */
static void credit_caller(struct fold *fold, const struct call_frame *ended, uint32_t caller)
{
    const heap_ref home = caller == fold_top(fold)->function || caller == ended->function
                              ? 0
                              : call_tree_home(fold, caller);
    if (home && !fold_stats_of(fold, home)->open)
        fold_stats_of(fold, home)->long_callees += fold->state->last - ended->start;
}

void pacing_leave(struct lane *lane, uint32_t site, const uint64_t *stack_pointer, int64_t now)
{
    struct fold *fold = &lane->fold;
    const uint32_t stack = (uint32_t)(uintptr_t)stack_pointer;
    const struct call_frame *frame = fold_top(fold);
    if (!lane->pacer.untimed_calls || frame->flags & FRAME_ROOT || frame->stack != stack ||
        now - frame->start < lane->pacer.typical_cost * LONG_CALL_COSTS) {
        fold_event(fold, site, stack, now);
        return;
    }
    const struct call_frame ended = *frame;
    const uint32_t caller = find_caller(frame, arch_return_address(stack_pointer));
    fold_event(fold, site, stack, now);
    if (now - ended.start >= LOOK_INTERVAL)
        long_calls_look_behind(lane, stack_pointer, ended.start);
    credit_caller(fold, &ended, caller);
}
