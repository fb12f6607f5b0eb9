/* The regression gate, on runs whose times and whose waits for a CPU are given. */
#include "runtime/model/comparison/comparison.h"
#include "tests/unit/unit.h"

#include <math.h>

enum {
    OTHER_FUNCTIONS = 60
};

struct shape {
    uint64_t calls;
    double least_ns;
    double most_ns;
    uint64_t short_calls; /* of 1 us, which never change */
};

static const struct shape shapes[] = {
    {1, 40e6, 40e6, 0}, {3, 10e6, 11e6, 0},    {8, 2e6, 9e6, 0},
    {200, 1e4, 2e5, 0}, {100000, 200, 900, 0}, {4, 10e6, 10e6, 500},
};

struct run {
    double slowdown;
    double waiting; /* the share by which waits for a CPU lengthen the long calls */
};

static void add_calls(struct measurement *side, double ns, uint64_t count)
{
    struct distribution part = {.sum = ns * (double)count, .min = ns, .max = ns};
    distribution_add_bin(&part, (struct bin){ns, count, 0});
    distribution_merge(&side->durations, &part);
    free(part.bins.items);
    side->timed = side->count += count;
    side->self = side->total += ns * (double)count;
}

static struct comparison_row *add_row(struct comparison *comparison, const char *name)
{
    const struct measurement empty = {
        .is_present = true, .off_cpu = NAN, .durations = {.min = NAN, .max = NAN}};
    struct comparison_row *row = ARRAY_EXTEND(comparison->rows, 1);
    *row = (struct comparison_row){.name = xstrdup(name), .module = "app", .sides = {empty, empty}};
    return row;
}

static struct cpu_use record(struct measurement *side, const struct shape *shape, struct run run)
{
    const uint32_t kinds = shape->calls < 100 ? (uint32_t)shape->calls : 100;
    struct cpu_use use = {.running_ns = 5e6, .has_every_wait = true};
    for (uint32_t i = 0; i < kinds; i++) {
        const uint32_t count = (uint32_t)shape->calls / kinds;
        const double ns =
            run.slowdown * (shape->least_ns + (shape->most_ns - shape->least_ns) * i / kinds);
        const double waiting_ns = ns > 1e6 ? ns * run.waiting : 0;
        add_calls(side, ns + waiting_ns, count);
        use.running_ns += ns * count;
        use.waiting_ns += waiting_ns * count;
    }
    if (shape->short_calls)
        add_calls(side, 1000, shape->short_calls);
    use.elapsed_ns = use.running_ns + use.waiting_ns;
    use.preemptions = ceil(use.waiting_ns / 3e6);
    return use;
}

static bool fails(const struct shape *shape, struct run base, struct run new, bool has_threads)
{
    struct comparison comparison = {.threshold_percent = 10};
    for (int i = 0; i < OTHER_FUNCTIONS; i++) {
        struct comparison_row *row = add_row(&comparison, "other");
        add_calls(&row->sides[SIDE_BASE], 300, 200);
        add_calls(&row->sides[SIDE_NEW], 270 + i, 200);
    }
    struct comparison_row *row = add_row(&comparison, "heavy");
    for (int side = 0; side < SIDES; side++) {
        struct cpu_use *use = &comparison.cpu_uses[side];
        *use = record(&row->sides[side], shape, side == SIDE_BASE ? base : new);
        use->has_every_wait = !has_threads;
        use->waiting_ns = has_threads ? 0 : use->waiting_ns;
    }
    comparison_judge(&comparison);
    comparison_free(&comparison);
    return comparison.verdicts[VERDICT_REGRESSED] > 0;
}

START_TEST(half_as_long_again_fails)
{
    for (int has_threads = 0; has_threads < 2; has_threads++) {
        ck_assert(fails(&shapes[_i], (struct run){1, 0}, (struct run){1.5, 0}, has_threads));
        ck_assert(fails(&shapes[_i], (struct run){1, 1}, (struct run){2, 1}, has_threads));
    }
}

START_TEST(a_crowded_or_slower_machine_passes)
{
    static const struct run noisy[] = {{1, 0}, {1.15, 0}, {1, 0.6}, {1.15, 3}};
    for (int has_threads = 0; has_threads < 2; has_threads++)
        for (size_t i = 0; i < COUNT_OF(noisy) * COUNT_OF(noisy); i++)
            ck_assert_msg(!fails(&shapes[_i], noisy[i % COUNT_OF(noisy)],
                                 noisy[i / COUNT_OF(noisy)], has_threads),
                          "pair %zu, threads %d", i, has_threads);
}

void comparison_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, half_as_long_again_fails, shapes);
    ADD_TABLE_TEST(tests, a_crowded_or_slower_machine_passes, shapes);
}
