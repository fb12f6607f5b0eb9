#include "runtime/inside/fold/call_tree.h"
#include "runtime/inside/fold/durations.h"
#include "tests/unit/recording.h"
#include "tests/unit/unit.h"

#include <math.h>

enum {
    FUNCTION = 1,
    STACK = 0x1000,
};

START_TEST(buckets_are_adjacent_and_narrow)
{
    for (uint32_t bucket = 0; bucket + 1 < HISTOGRAM_OCTAVES * OCTAVE_BUCKETS; bucket++) {
        const uint64_t first = histogram_bucket_start(bucket);
        const uint64_t last = histogram_bucket_start(bucket + 1) - 1;
        ck_assert(histogram_bucket(first) == bucket && histogram_bucket(last) == bucket);
        ck_assert_uint_le(last - first, first / 50);
    }
    ck_assert_uint_lt(histogram_bucket(INT64_MAX >> TIME_UNIT_SHIFT),
                      (uint64_t)HISTOGRAM_OCTAVES * OCTAVE_BUCKETS);
}

static int compare_durations(const void *left, const void *right)
{
    return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static const struct {
    uint32_t calls;
    uint32_t doublings; /* from the shortest duration to the longest */
} spreads[] = {{1, 20},   {2, 20},    {31, 20},    {33, 20},
               {1000, 1}, {1000, 30}, {100000, 8}, {100000, 30}};

START_TEST(percentiles_are_within_one_percent_and_the_rest_is_exact)
{
    const uint64_t calls = spreads[_i].calls;
    uint64_t *truth = xcalloc(calls, sizeof *truth);
    uint64_t seed = _i;
    uint64_t now = 0;
    recording_begin(256);
    for (uint64_t i = 0; i < calls; i++) {
        const uint64_t least = UINT64_C(100) << random_below(&seed, spreads[_i].doublings);
        truth[i] = least + random_below(&seed, least);
        recording_add(EVENT_ENTRY, FUNCTION, STACK, now);
        now += truth[i];
        recording_add(EVENT_RETURN, FUNCTION, STACK, now);
    }
    recording_end();
    qsort(truth, calls, sizeof *truth, compare_durations);

    const struct distribution *durations = &recording_function(FUNCTION)->durations;
    for (uint64_t permille = 1; permille <= 1000; permille++) {
        const uint64_t expected = truth[(calls * permille + 999) / 1000 - 1];
        ck_assert_double_eq_tol(distribution_percentile(durations, (double)permille / 10), expected,
                                (double)expected / 100);
    }
    const double mean = (double)now / (double)calls;
    double squares = 0;
    for (uint64_t i = 0; i < calls; i++)
        squares += pow((double)truth[i] - mean, 2);
    ck_assert_uint_eq(durations->count, calls);
    ck_assert_double_eq(durations->min, truth[0]);
    ck_assert_double_eq(durations->max, truth[calls - 1]);
    ck_assert_double_eq_tol(distribution_mean(durations), mean, mean * 1e-9);
    ck_assert_double_eq_tol(distribution_deviation(durations), sqrt(squares / (double)calls),
                            mean * 1e-6);
    free(truth);
}

START_TEST(a_bucket_counts_past_32_bits)
{
    struct fold *fold = recording_begin(1);
    const heap_ref home = call_tree_home(fold, FUNCTION);
    const heap_ref stats = FOLD_AT(fold, call_node, home)->stats;
    for (int i = 0; i < 5; i++)
        durations_add(fold, fold->heap, stats, 1000 << TIME_UNIT_SHIFT, UINT32_MAX);
    recording_end();
    ck_assert_uint_eq(recording_function(FUNCTION)->durations.count, UINT64_C(5) * UINT32_MAX);
}

START_TEST(merging_many_clocks_keeps_percentiles_and_bounds_memory)
{
    struct distribution durations = {.min = 1000, .max = 2000};
    for (uint32_t i = 0; i < 1000000; i++)
        distribution_add_bin(
            &durations,
            (struct bin){.ns = 1000 + (double)(i * UINT64_C(7919) % 1000000) / 1000, .count = 1});
    ck_assert_uint_lt(durations.bins.capacity, 50000);
    distribution_settle(&durations);
    for (int percent = 1; percent < 100; percent++)
        ck_assert_double_eq_tol(distribution_percentile(&durations, percent), 1000 + 10 * percent,
                                2 + percent / 50.0);
    free(durations.bins.items);
}

START_TEST(no_durations_give_no_figures)
{
    const struct distribution empty = {0};
    ck_assert_double_nan(distribution_mean(&empty));
    ck_assert_double_nan(distribution_deviation(&empty));
    ck_assert_double_nan(distribution_percentile(&empty, 50));
}

void histogram_add_tests(TCase *tests)
{
    tcase_add_test(tests, buckets_are_adjacent_and_narrow);
    ADD_TABLE_TEST(tests, percentiles_are_within_one_percent_and_the_rest_is_exact, spreads);
    tcase_add_test(tests, a_bucket_counts_past_32_bits);
    tcase_add_test(tests, merging_many_clocks_keeps_percentiles_and_bounds_memory);
    tcase_add_test(tests, no_durations_give_no_figures);
}
