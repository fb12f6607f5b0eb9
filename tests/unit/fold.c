#include "runtime/inside/fold/call_tree.h"
#include "tests/unit/recording.h"
#include "tests/unit/unit.h"

enum {
    MAIN = 1,
    OUTER,
    INNER,
    OTHER,
    STACK = 0x7000000,
    FRAME = 64,
    RING = 256,
};

static void enter(uint32_t function, uint32_t depth, uint64_t ticks)
{
    recording_add(EVENT_ENTRY, function, STACK - depth * FRAME, ticks);
}

static void leave(enum event_kind kind, uint32_t function, uint32_t depth, uint64_t ticks)
{
    recording_add(kind, function, STACK - depth * FRAME, ticks);
}

#define ASSERT_TIMES(id, expected_calls, expected_total, expected_self)                            \
    do {                                                                                           \
        ck_assert_uint_eq(recording_function(id)->calls, expected_calls);                          \
        ck_assert_double_eq(recording_function(id)->total_ns, expected_total);                     \
        ck_assert_double_eq(recording_function(id)->self_ns, expected_self);                       \
    } while (0)

START_TEST(a_callee_is_in_its_callers_total_and_not_in_its_self_time)
{
    recording_begin(RING);
    enter(OUTER, 0, 100);
    enter(INNER, 1, 110);
    leave(EVENT_RETURN, INNER, 1, 140);
    leave(EVENT_RETURN, OUTER, 0, 200);
    recording_end();
    ASSERT_TIMES(OUTER, 1, 100, 70);
    ASSERT_TIMES(INNER, 1, 30, 30);
}

START_TEST(the_cost_of_probes_is_taken_out_of_callers_too)
{
    recording_begin(RING)->ring_event_cost = 10 << TIME_UNIT_SHIFT;
    enter(OUTER, 0, 100);
    enter(INNER, 1, 120);
    leave(EVENT_RETURN, INNER, 1, 160);
    leave(EVENT_RETURN, OUTER, 0, 230);
    recording_end();
    ASSERT_TIMES(OUTER, 1, 100, 70);
    ASSERT_TIMES(INNER, 1, 30, 30);
}

START_TEST(deep_recursion_counts_its_time_once)
{
    const uint64_t depth = 20000;
    recording_begin(RING);
    for (uint32_t i = 0; i < depth; i++)
        enter(i % 2 ? INNER : OUTER, i, i);
    for (uint32_t i = depth; i-- > 0;)
        leave(EVENT_RETURN, i % 2 ? INNER : OUTER, i, 2 * depth - i);
    const struct profile *profile = recording_end();
    ASSERT_TIMES(OUTER, depth / 2, 2 * depth, depth);
    ASSERT_TIMES(INNER, depth / 2, 2 * depth - 2, depth);
    ck_assert_uint_lt(HASH_COUNT(profile->contexts), 2 * (uint64_t)CALL_TREE_DEPTH_LIMIT);
}

START_TEST(a_tail_caller_ends_with_its_callee)
{
    recording_begin(RING);
    enter(OUTER, 0, 100);
    leave(EVENT_TAIL_ENTER, OUTER, 0, 110);
    enter(INNER, 0, 110);
    leave(EVENT_RETURN, INNER, 0, 200);
    recording_end();
    ASSERT_TIMES(OUTER, 1, 100, 10);
    ASSERT_TIMES(INNER, 1, 90, 90);
    ck_assert(!recording_function(OUTER)->is_lower_bound);
}

START_TEST(a_tail_caller_ends_at_the_exit_of_an_unselected_callee)
{
    recording_begin(RING);
    enter(OUTER, 0, 100);
    leave(EVENT_TAIL_AWAIT, OUTER, 0, 110);
    leave(EVENT_RETURN, FUNCTION_ID_NONE, 0, 200);
    recording_end();
    ASSERT_TIMES(OUTER, 1, 100, 100);
}

START_TEST(a_tail_jump_out_of_sight_gives_a_lower_bound)
{
    recording_begin(RING);
    enter(OUTER, 0, 100);
    leave(EVENT_TAIL_BLIND, OUTER, 0, 110);
    recording_end();
    ASSERT_TIMES(OUTER, 1, 10, 10);
    ck_assert(recording_function(OUTER)->is_lower_bound);
}

START_TEST(endless_tail_calls_need_no_more_memory)
{
    const struct fold *fold = recording_begin(RING);
    for (uint32_t i = 0; i < 200000; i++) {
        enter(i % 2 ? INNER : OUTER, 0, i);
        leave(EVENT_TAIL_ENTER, i % 2 ? INNER : OUTER, 0, i + 1);
    }
    recording_end();
    ck_assert_uint_eq(recording_function(OUTER)->calls, 100000);
    ck_assert_uint_eq(recording_function(INNER)->calls, 100000);
    ck_assert_uint_lt(fold->heap_size, 100000);
}

START_TEST(unwound_calls_are_counted_and_their_catcher_is_timed)
{
    recording_begin(RING);
    enter(MAIN, 0, 100);
    enter(OUTER, 1, 110);
    enter(INNER, 2, 120);
    leave(EVENT_RETURN, MAIN, 0, 200);
    recording_end();
    ck_assert_double_eq(recording_function(MAIN)->total_ns, 100);
    ck_assert(!recording_function(MAIN)->is_lower_bound);
    for (uint32_t id = OUTER; id <= INNER; id++) {
        const struct profile_function *function = recording_function(id);
        ck_assert(function->calls == 1 && function->unwound == 1 && function->timed == 0);
        ck_assert(function->is_lower_bound);
    }
}

START_TEST(a_suspended_fiber_is_timed_when_it_returns)
{
    recording_begin(RING);
    enter(MAIN, 0, 100);
    enter(OUTER, 1000, 110);
    enter(INNER, 1001, 120);
    enter(OTHER, 1, 130);
    leave(EVENT_RETURN, OTHER, 1, 150);
    leave(EVENT_RETURN, INNER, 1001, 160);
    leave(EVENT_RETURN, OUTER, 1000, 170);
    leave(EVENT_RETURN, MAIN, 0, 200);
    recording_end();
    static const double totals[] = {[MAIN] = 100, [OUTER] = 60, [INNER] = 40, [OTHER] = 20};
    for (uint32_t id = MAIN; id <= OTHER; id++) {
        const struct profile_function *function = recording_function(id);
        ck_assert(function->calls == 1 && function->timed == 1 && !function->is_lower_bound);
        ck_assert_double_eq(function->total_ns, totals[id]);
    }
}

START_TEST(a_handler_on_a_higher_stack_does_not_end_the_call_it_interrupts)
{
    struct fold *fold = recording_begin(RING);
    fold->state->signal_stack = STACK - FRAME;
    fold->state->signal_stack_size = 2 * FRAME;
    enter(OUTER, 100, 100);
    enter(INNER, 0, 110);
    leave(EVENT_RETURN, INNER, 0, 140);
    leave(EVENT_RETURN, OUTER, 100, 200);
    recording_end();
    ASSERT_TIMES(OUTER, 1, 100, 70);
}

START_TEST(open_calls_end_as_unfinished)
{
    recording_begin(RING);
    enter(OUTER, 0, 100);
    enter(INNER, 1, 110);
    leave(EVENT_RETURN, INNER, 1, 140);
    recording_end();
    ASSERT_TIMES(OUTER, 1, 40, 10);
    ck_assert_uint_eq(recording_function(OUTER)->unfinished, 1);
    ck_assert_double_nan(distribution_mean(&recording_function(OUTER)->durations));
}

START_TEST(a_call_that_finds_no_memory_is_still_accounted_for)
{
    const struct fold *fold = recording_begin(RING);
    recording_limit_heap(16384);
    for (uint32_t i = 0; i < 1000; i++)
        enter(OUTER, i, i);
    recording_end();
    ck_assert_uint_lt(recording_function(OUTER)->unfinished, 1000);
    ck_assert_uint_eq(recording_function(OUTER)->calls + fold->lost_events, 1000);
}

/* The property test runs a random program whose real recursion keeps the books. */
static struct books {
    uint64_t calls;
    uint64_t unwound;
    uint64_t total;
    uint64_t self;
    uint64_t sum;
    uint64_t min;
    uint64_t max;
    uint32_t open;
} books[RECORDING_FUNCTIONS + 1];

static uint64_t seed;
static uint64_t now;

static void work(struct books *own)
{
    const uint64_t ticks = 1 + random_below(&seed, UINT64_C(1) << random_below(&seed, 16));
    now += ticks;
    own->self += ticks;
}

/* Returns false if the call is being unwound. The fold cannot see that happen, so no time passes
 * between a throw and the next event. */
static bool run_call(uint32_t depth, bool may_throw)
{
    const uint32_t function = 1 + random_below(&seed, RECORDING_FUNCTIONS);
    struct books *own = &books[function];
    const uint64_t start = now;
    own->calls++;
    own->open++;
    enter(function, depth, now);
    const bool catches = !may_throw || random_below(&seed, 3) == 0;
    bool returns = !may_throw || random_below(&seed, 16) != 0;
    if (returns)
        work(own);
    for (uint64_t left = depth < 12 ? random_below(&seed, 3) : 0; returns && left; left--) {
        returns = run_call(depth + 1, true) || catches;
        if (returns)
            work(own);
    }
    if (returns && random_below(&seed, 5) == 0) {
        leave(EVENT_TAIL_ENTER, function, depth, now);
        returns = run_call(depth, may_throw);
    } else if (returns) {
        leave(EVENT_RETURN, function, depth, now);
    }
    const uint64_t duration = now - start;
    own->total += --own->open ? 0 : duration;
    own->unwound += !returns;
    if (returns) {
        own->sum += duration;
        own->min = own->min && own->min < duration ? own->min : duration;
        own->max = own->max > duration ? own->max : duration;
    }
    return returns;
}

START_TEST(random_programs_fold_as_a_naive_model_counts)
{
    seed = _i;
    recording_begin(1 + random_below(&seed, UINT64_C(1) << _i % 10));
    for (int i = 0; i < 500; i++)
        run_call(0, false);
    const struct profile *profile = recording_end();
    for (uint32_t id = 1; id <= RECORDING_FUNCTIONS; id++) {
        const struct profile_function *function = recording_function(id);
        ASSERT_TIMES(id, books[id].calls, books[id].total, books[id].self);
        ck_assert_uint_eq(function->unwound, books[id].unwound);
        ck_assert_uint_eq(function->timed, books[id].calls - books[id].unwound);
        ck_assert_double_eq(function->durations.sum, books[id].sum);
        ck_assert_double_eq(function->durations.min, books[id].min);
        ck_assert_double_eq(function->durations.max, books[id].max);
    }
    double in_tree = 0;
    for (const struct profile_context *node = profile->contexts; node; node = node->hh.next)
        in_tree += node->self_ns;
    ck_assert_double_eq(in_tree, now);
}

void fold_add_tests(TCase *tests)
{
    tcase_add_test(tests, a_callee_is_in_its_callers_total_and_not_in_its_self_time);
    tcase_add_test(tests, the_cost_of_probes_is_taken_out_of_callers_too);
    tcase_add_test(tests, deep_recursion_counts_its_time_once);
    tcase_add_test(tests, a_tail_caller_ends_with_its_callee);
    tcase_add_test(tests, a_tail_caller_ends_at_the_exit_of_an_unselected_callee);
    tcase_add_test(tests, a_tail_jump_out_of_sight_gives_a_lower_bound);
    tcase_add_test(tests, endless_tail_calls_need_no_more_memory);
    tcase_add_test(tests, unwound_calls_are_counted_and_their_catcher_is_timed);
    tcase_add_test(tests, a_suspended_fiber_is_timed_when_it_returns);
    tcase_add_test(tests, a_handler_on_a_higher_stack_does_not_end_the_call_it_interrupts);
    tcase_add_test(tests, open_calls_end_as_unfinished);
    tcase_add_test(tests, a_call_that_finds_no_memory_is_still_accounted_for);
    tcase_add_loop_test(tests, random_programs_fold_as_a_naive_model_counts, 0, 20);
}
