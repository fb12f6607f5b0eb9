#include "runtime/inside/record/slow_path.h"

#include "runtime/inside/fold/call_values.h"
#include "runtime/inside/record/code_map.h"
#include "runtime/inside/record/fold_thread.h"
#include "runtime/inside/record/lane.h"
#include "runtime/inside/record/peek.h"
#include "runtime/inside/record/store.h"
#include "runtime/inside/system/clock.h"
#include "runtime/inside/system/system.h"

enum {
    NESTING_LIMIT = 1024,
    /* Reading another fold's cookie safely takes a system call. */
    VISITS_PER_COOKIE_CHECK = 16,
    /* A handler's frames start further than this below the code that it interrupts. */
    SAME_STACK_BELOW = 512,
    SAME_STACK_ABOVE = 4096,
    NOTHING_TO_WATCH = 1 << 30,
    COOKIE = 0x5ca1ab1e,
};

/* One stay in the slow path. */
struct visit {
    struct lane *own;
    struct lane *lane; /* where it folds: a nested one if it interrupted a fold */
    uint64_t ticks;
    bool is_for_ring;
    const volatile uint32_t *interrupted; /* the cookie of a visit that had the ring open */
    volatile uint32_t cookie;
};

static hook_handler handle_hook;
static bool has_stopped;

void slow_path_set_hook_handler(hook_handler handler)
{
    handle_hook = handler;
}

static uint64_t read_clock(void)
{
    return clock_ticks(store_header()->clock_source);
}

/* Whether the fold that holds the lane will never go on, because a handler jumped out of it. */
static bool is_abandoned(struct lane *lane, const struct visit *visit)
{
    const intptr_t height = (intptr_t)&visit->cookie - (intptr_t)lane->busy;
    if (height > -SAME_STACK_BELOW && height < SAME_STACK_ABOVE)
        return true;
    return lane->visits_turned_away++ % VISITS_PER_COOKIE_CHECK == 0 && !store_is_sandboxed() &&
           !system_word_equals(lane->busy, COOKIE);
}

/* While its ring is open, a fold has not begun or is over. A handler may already have put records
 * there, so the rest of its events must go to the same lane. */
static bool is_in_use(const struct lane *lane)
{
    return lane->busy && !ring_is_open(&lane->front);
}

/* Only the innermost fold need be checked: while that is alive, the handlers around it are too. */
static struct lane *find_free_lane(struct visit *visit)
{
    while (is_in_use(visit->own)) {
        struct lane *innermost = visit->own;
        int level = 1;
        for (; innermost->nested && is_in_use(innermost->nested); level++)
            innermost = innermost->nested;
        if (!is_abandoned(innermost, visit))
            return innermost->nested || level == NESTING_LIMIT ? innermost->nested
                                                               : lane_add_nested(innermost);
        fold_recover(&innermost->fold);
        innermost->busy = NULL;
    }
    return visit->own;
}

static bool begin_visit(struct visit *visit)
{
    struct lane *lane = NULL;
    visit->cookie = COOKIE;
    do {
        lane = find_free_lane(visit);
        if (!lane)
            return false;
        visit->interrupted = ring_is_open(&lane->front) ? lane->busy : NULL;
        /* Locked, for tasks that clone() started on their parent's TLS. */
    } while (!__atomic_compare_exchange_n(&lane->busy, &visit->interrupted, &visit->cookie, false,
                                          __ATOMIC_ACQUIRE, __ATOMIC_RELAXED));
    visit->lane = lane;
    /* Before any write to the file, which faults again after each write-back. */
    if (lane == visit->own && lane->process->is_counting)
        counting_suspend(lane);
    lane_begin_change(lane);
    lane_drain(lane);
    return true;
}

/* Returns what the visit cost. */
static int64_t end_visit(struct visit *visit, uint32_t stack)
{
    struct lane *lane = visit->lane;
    const struct call_frame *top = fold_top(&lane->fold);
    const uint32_t watch = top->flags & FRAME_ROOT ? stack + NOTHING_TO_WATCH : top->stack;
    if (lane->fold.lost_events) {
        store_count_lost(lane->fold.lost_events);
        lane->fold.lost_events = 0;
    }
    uint64_t now = read_clock();
    const bool may_have_waited = now - visit->ticks > QUIET_TICKS && lane->off_cpu.has_begun;
    if (may_have_waited)
        fold_thread_skip_visit(lane, visit->ticks, now);
    if (lane->fold.counter_count)
        counting_resume(lane);
    if (may_have_waited || lane->fold.counter_count)
        now = read_clock();
    const int64_t cost =
        (int64_t)((now - visit->ticks) << TIME_UNIT_SHIFT) + store_header()->costs.direct_event;
    if (lane->fold.has_met_named_call)
        lane->front.quiet_until = now + QUIET_TICKS;
    lane->fold.has_met_named_call = false;
    lane->fold.state->bias += cost;
    lane_end_change(lane);
    signal_fence(); /* once the ring is open, a handler may fold */
    if (lane == visit->own)
        ring_open(&lane->ring, &lane->front);
    __atomic_store_n(&lane->busy, visit->interrupted, __ATOMIC_RELEASE);
    signal_fence(); /* a handler on a nested lane must not have the last word on the watch */
    stub_tls.watch = points_watch(visit->own, watch);
    return cost;
}

static void grant(call_counter *counter, uint32_t untimed_calls)
{
    call_counter old = *counter;
    while (!arch_local_compare_exchange(
        counter, &old, (call_counter_calls(old) + untimed_calls) << 16 | untimed_calls))
        continue;
}

/* The counter that the stub decremented, which is a stand-in if the thread had no bank. */
static call_counter *counter_of_stub(const struct stub_call *call, uint32_t function)
{
    return &((struct lane_front *)call->operand)->no_bank[function % COUNTER_BANK_SLOTS].counter;
}

/* Makes sure that the call is counted in the thread's own counter, and returns that. */
static call_counter *settle_count(struct lane *lane, call_counter *decremented, uint32_t function)
{
    struct counter_slot *slot = lane ? lane_counter(lane, function) : NULL;
    call_counter *counter = slot ? &slot->counter : NULL;
    if (counter != decremented) {
        *decremented = 0;
        if (counter)
            arch_local_decrement_low_16_bits(counter);
    }
    return counter;
}

/* Returns 0 for a jump that stays within its function. */
static uint32_t resolve_tail_jump(uint32_t function, uintptr_t target)
{
    uint32_t offset = 0;
    const struct code_range *range = code_map_find(target, &offset);
    if (!range)
        return site_make(function, EVENT_TAIL_BLIND);
    const bool is_entry = offset == 0 && !(range->traits & CODE_FRAGMENT);
    if (!is_entry && range->function == function)
        return 0;
    if (!(range->traits & CODE_EXITS))
        return site_make(function, EVENT_TAIL_BLIND);
    return site_make(function, is_entry && range->traits & CODE_TIMED_ENTRY ? EVENT_TAIL_ENTER
                                                                            : EVENT_TAIL_AWAIT);
}

static void record_value(struct visit *visit, uint32_t site, uint32_t stack, uint64_t *operand)
{
    if (!begin_visit(visit))
        return;
    struct fold *fold = &visit->lane->fold;
    if (site_kind(site) == EVENT_LOAD)
        *operand = peek_word(*operand);
    else if (site_kind(site) == EVENT_TEXT)
        peek_text(fold, stack, site_function(site), *operand);
    else
        call_values_set_number(fold, stack, site_function(site), *operand);
    end_visit(visit, stack);
}

static void record_point(struct visit *visit, uint32_t site, uint32_t stack, struct stub_call *call)
{
    const bool is_visiting = begin_visit(visit);
    points_enter(visit->own, call, site, stack, visit->ticks);
    if (is_visiting)
        end_visit(visit, stack);
    points_add_pause(visit->own, visit->ticks);
}

static void record_event(struct visit *visit, uint32_t site, const struct stub_call *call,
                         call_counter *counter)
{
    const uint64_t *stack_pointer = stub_call_stack(call);
    const uint32_t stack = (uint32_t)(uintptr_t)stack_pointer;
    uint32_t untimed_calls = 0;
    if (begin_visit(visit)) {
        struct lane *lane = visit->lane;
        const int64_t now = fold_time(&lane->fold, visit->ticks);
        const bool may_be_awaited =
            visit->own->awaited.count &&
            (site_kind(site) == EVENT_RETURN || site_kind(site) == EVENT_TAIL_BLIND);
        if (may_be_awaited)
            points_leave(visit->own, stack, visit->ticks,
                         site_kind(site) == EVENT_RETURN ? stub_call_result(call) : NULL);
        /* Its counters must be read where it ends, which may be in a tail callee. */
        if (lane->fold.counter_count && site_kind(site) == EVENT_ENTRY)
            lane_expire_deadline(lane, stack);
        const struct live_event live = {visit->ticks, (uintptr_t)stack_pointer,
                                        call->frame_pointer};
        lane->fold.live = &live;
        /* Calibration has the stubs of a named function, and nothing else of one. */
        lane->fold.has_met_named_call = site == site_make(FUNCTION_ID_NONE, EVENT_ENTRY);
        if (site_kind(site) == EVENT_RETURN)
            pacing_leave(lane, site, stack_pointer, now);
        else if (counter && lane == visit->own)
            untimed_calls = pacing_enter(lane, site_function(site), stack_pointer, now);
        else
            fold_event(&lane->fold, site, stack, now);
        lane->fold.live = NULL;
        const int64_t cost = end_visit(visit, stack);
        lane->pacer.unpaid += visit->is_for_ring ? 0 : cost;
        if (may_be_awaited)
            points_add_pause(visit->own, visit->ticks);
    } else {
        store_count_lost(1);
    }
    if (counter)
        grant(counter, untimed_calls);
}

static void record(struct stub_call *call, enum slow_cause cause, uint32_t site)
{
    const uint64_t *stack_pointer = stub_call_stack(call);
    struct lane *own = lane_current();
    if (own && own->front.fences_points)
        arch_order_loads_then_clock();
    struct visit visit = {.ticks = cause == SLOW_STAMPED ? call->operand : read_clock(),
                          .is_for_ring = cause == SLOW_STAMPED,
                          .own = own};
    const uint32_t stack = (uint32_t)(uintptr_t)stack_pointer;
    if (cause == SLOW_VALUE && site_kind(site) != EVENT_PEEK) {
        if (visit.own && !visit.own->process->is_stopped)
            record_value(&visit, site, stack, &call->operand);
        return;
    }
    if (!visit.own && cause == SLOW_DIRECT && site_kind(site) != EVENT_ENTRY &&
        site_kind(site) < EVENT_POINT) {
        stub_tls.watch = stack + NOTHING_TO_WATCH; /* an exit, in a thread with no open call */
        return;
    }
    if (!visit.own)
        visit.own = lane_attach();
    if (visit.own && site_kind(site) >= EVENT_POINT) {
        if (!visit.own->process->is_stopped)
            record_point(&visit, site, stack, call);
        return;
    }
    const uint32_t function = site_function(site);
    call_counter *counter = cause == SLOW_COUNTDOWN
                                ? settle_count(visit.own, counter_of_stub(call, function), function)
                                : NULL;
    if (!visit.own || (cause == SLOW_COUNTDOWN && !counter)) {
        store_count_lost(1);
        return;
    }
    if (counter && (site_kind(site) == EVENT_COUNT || visit.own->process->is_stopped))
        grant(counter, INT16_MAX);
    if (site_kind(site) == EVENT_COUNT || visit.own->process->is_stopped)
        return;
    if (site_kind(site) == EVENT_TAIL_INDIRECT)
        site = resolve_tail_jump(function, call->operand);
    if (site)
        record_event(&visit, site, call, counter);
}

static void shut_out_stubs(struct lane *lane)
{
    __atomic_store_n(&lane->front.limit, 0, __ATOMIC_RELAXED);
    __atomic_store_n(&lane->front.point_distance, 0, __ATOMIC_RELAXED);
}

bool slow_path_has_stopped(void)
{
    return __atomic_load_n(&has_stopped, __ATOMIC_RELAXED);
}

void slow_path_stop(void)
{
    slow_path_flush();
    __atomic_store_n(&has_stopped, true, __ATOMIC_SEQ_CST);
    for (struct lane *lane = process_lanes(); lane; lane = lane->next)
        shut_out_stubs(lane);
}

bool slow_path_enter(struct stub_call *call)
{
    const uint32_t request = (uint32_t)call->request;
    const enum slow_cause cause = request >> SLOW_CAUSE_SHIFT & ((1U << SLOW_CAUSE_BITS) - 1);
    const uint32_t site = request & ((1U << SLOW_CAUSE_SHIFT) - 1);
    const uintptr_t replacement =
        cause == SLOW_HOOK
            ? handle_hook(site, call->arguments, arch_return_address(stub_call_stack(call)))
            : 0;
    if (replacement)
        stub_call_divert(call, replacement);
    if (cause != SLOW_HOOK && !slow_path_has_stopped())
        record(call, cause, site);
    /* Asked again, since this visit may have opened a ring that another thread had just shut. */
    if (slow_path_has_stopped() && lane_current())
        shut_out_stubs(lane_current());
    if (slow_path_has_stopped() && cause == SLOW_COUNTDOWN)
        grant(counter_of_stub(call, site_function(site)), INT16_MAX);
    return replacement;
}

void slow_path_flush(void)
{
    if (slow_path_has_stopped())
        return;
    struct visit visit = {.ticks = read_clock(), .own = lane_current()};
    if (!visit.own || !begin_visit(&visit))
        return;
    fold_advance(&visit.lane->fold, fold_time(&visit.lane->fold, visit.ticks));
    end_visit(&visit, (uint32_t)(uintptr_t)&visit);
}

void slow_path_run_unclocked(void (*work)(void))
{
    const uint64_t mask = system_block_signals();
    struct visit visit = {.ticks = read_clock(), .own = lane_current()};
    const bool is_visiting = visit.own && begin_visit(&visit);
    work();
    if (is_visiting)
        end_visit(&visit, (uint32_t)(uintptr_t)&visit);
    if (is_visiting && visit.own->points.joiner)
        points_add_pause(visit.own, visit.ticks);
    system_restore_signals(mask);
}
