/* Which changes are more than noise. docs/reports.md gives the rule in words. */
#include "runtime/reports/comparison.h"

#include <math.h>

/* Of a percentile's rank: wide enough for thousands of functions to be tested at once. */
static const double standard_errors = 4;
/* A shared machine runs the same code this much faster or slower, with no other sign of it. */
static const double machine_factor = 1.18;
static const double estimate_factor = 1.25;
static const double tail_factor = 1.5;
static const double largest_jitter = 2;
static const double largest_drift = 4;
/* A cache miss, which a change of addresses can add to every call. */
static const double call_slack_ns = 100;
/* One call proves little: it may have shared its core, or lost it for a time slice. */
static const double lone_call_share = 0.6;
static const double stall_ns = 10e6;
/* A call that is longer loses time slices whenever its core is shared. */
static const double long_call_ns = 500e3;
/* More than a few in a hundred of longer calls are preempted on a busy machine. */
static const double longest_tail_mean_ns = 50e3;
static const double least_added_ns = 50e3;
static const double least_added_share = 0.005;

enum {
    MEDIAN = 50,
    TAIL = 95,
    LEAST_TAIL_CALLS = 400,
    MANY_ROWS = 50,
    LEAST_CALLS_AMONG_MANY = 10, /* of their rare calls, some always meet a stall */
    STALL_MEDIANS = 10,
    LEAST_WITNESSES = 8,
    LEAST_WITNESS_CALLS = 20,
    LEAST_WITNESS_NS = 30,
    SHORT_WITNESS_NS = 1000,
};

/* What the other rows say about the machine, for a change from one side to the other. */
struct backdrop {
    double drift;
    double least_added_ns;
    double crowding; /* how much longer the long calls may be */
    uint64_t least_calls;
};

static double percentile_of(const struct measurement *side, double percent)
{
    return distribution_percentile(&side->durations, percent);
}

/* The upper end of a percentile's confidence interval, or with -1 the lower. */
static double bound_of(const struct measurement *side, double percent, double direction)
{
    const double error = standard_errors * sqrt(percent * (100 - percent) / (double)side->timed);
    return percentile_of(side, percent + direction * fmin(error, 35));
}

static double jitter_of(const struct measurement *side)
{
    return fmin((percentile_of(side, 75) + call_slack_ns) /
                    (percentile_of(side, 25) + call_slack_ns),
                largest_jitter);
}

/* How far the percentile of `to` must be above that of `from`. */
static double noise_ns(const struct measurement *from, const struct measurement *to, double percent,
                       const struct backdrop *backdrop)
{
    const double calls = (double)(from->timed < to->timed ? from->timed : to->timed);
    if (calls < (double)backdrop->least_calls)
        return INFINITY;
    const bool is_long = percentile_of(to, percent) > long_call_ns;
    const double factor = (is_long ? backdrop->crowding : 1) * machine_factor * backdrop->drift *
                          (1 + lone_call_share / calls) * fmax(jitter_of(from), jitter_of(to)) *
                          (from->is_estimated || to->is_estimated ? estimate_factor : 1) *
                          (percent == TAIL ? tail_factor : 1);
    const double limit =
        (bound_of(from, percent, 1) + call_slack_ns) * factor + stall_ns / (calls * calls * calls);
    const double doubt = percentile_of(to, percent) - bound_of(to, percent, -1);
    const double affected = (double)to->count * (percent == TAIL ? (100 - percent) / 100 : 1);
    return fmax(limit + doubt - percentile_of(from, percent), backdrop->least_added_ns / affected);
}

static bool has_grown(const struct measurement *from, const struct measurement *to, double percent,
                      const struct backdrop *backdrop)
{
    if (percent == TAIL && (from->timed < LEAST_TAIL_CALLS || to->timed < LEAST_TAIL_CALLS ||
                            distribution_mean(&from->durations) > longest_tail_mean_ns))
        return false;
    /* Fewer calls that do more each, or the cheap ones gone, is no slowdown. */
    if (to->count < from->count && !(to->total > from->total))
        return false;
    return percentile_of(to, percent) - percentile_of(from, percent) >
           noise_ns(from, to, percent, backdrop);
}

static int compare_ratios(const void *left, const void *right)
{
    return COMPARE(*(const double *)left, *(const double *)right);
}

/* It is short or its time is mostly its own, so it does not follow a callee that really changed. */
static bool is_witness(const struct measurement *side)
{
    return side->timed >= LEAST_WITNESS_CALLS &&
           (side->self >= side->total / 2 || percentile_of(side, MEDIAN) < SHORT_WITNESS_NS) &&
           percentile_of(side, MEDIAN) >= LEAST_WITNESS_NS;
}

/* A shared core shows as stalls in a few of the short calls. Their share of the time is doubled,
 * since they see only a part of the run. */
static double crowding_of(const struct comparison *comparison, enum side side)
{
    double stalled_ns = 0;
    double running_ns = stall_ns;
    ARRAY_EACH (row, comparison->rows) {
        const struct measurement *measured = &row->sides[side];
        const double median = percentile_of(measured, MEDIAN);
        if (!is_witness(measured) || median > long_call_ns)
            continue;
        ARRAY_EACH (bin, measured->durations.bins) {
            const bool is_stall = bin->ns > fmax(2 * long_call_ns, STALL_MEDIANS * median);
            *(is_stall ? &stalled_ns : &running_ns) += bin->ns * (double)bin->count;
        }
    }
    return fmin(1 + 2 * stalled_ns / running_ns, largest_drift);
}

/* When many unrelated functions move together, it is the machine that has changed. */
static void find_backdrops(struct comparison *comparison, struct backdrop backdrops[SIDES])
{
    ARRAY_OF(double) ratios = {0};
    double all_self_ns = 0;
    ARRAY_EACH (row, comparison->rows) {
        all_self_ns += fmax(row->sides[SIDE_BASE].self, 0);
        if (is_witness(&row->sides[SIDE_BASE]) && is_witness(&row->sides[SIDE_NEW]))
            ARRAY_PUSH(ratios, percentile_of(&row->sides[SIDE_NEW], MEDIAN) /
                                   percentile_of(&row->sides[SIDE_BASE], MEDIAN));
    }
    ARRAY_SORT(ratios, compare_ratios);
    comparison->drift = NAN;
    const bool is_large = comparison->rows.count >= MANY_ROWS;
    for (enum side side = SIDE_BASE; side < SIDES; side++)
        backdrops[side] = (struct backdrop){
            .drift = 1,
            .least_added_ns = fmax(least_added_ns, is_large ? all_self_ns * least_added_share : 0),
            .crowding = crowding_of(comparison, side),
            .least_calls = is_large ? LEAST_CALLS_AMONG_MANY : 1};
    if (ratios.count >= LEAST_WITNESSES) {
        const uint32_t quarter = ratios.count / 4;
        const double drifts[] = {[SIDE_BASE] = 1 / ratios.items[quarter],
                                 [SIDE_NEW] = ratios.items[ratios.count - 1 - quarter]};
        comparison->drift = ratios.items[ratios.count / 2];
        for (int side = 0; side < SIDES; side++)
            backdrops[side].drift = fmin(fmax(drifts[side], 1), largest_drift);
    }
    free(ratios.items);
}

static void rest_on(struct comparison_row *row, double percent, const struct backdrop *backdrop)
{
    row->percentile = percent;
    for (int side = 0; side < SIDES; side++)
        row->values[side] = percentile_of(&row->sides[side], percent);
    const double base = row->values[SIDE_BASE];
    row->change_percent = 100 * (row->values[SIDE_NEW] / base - 1);
    row->noise_percent =
        isnan(base + row->values[SIDE_NEW])
            ? NAN
            : 100 * noise_ns(&row->sides[SIDE_BASE], &row->sides[SIDE_NEW], percent, backdrop) /
                  base;
}

static enum verdict judge(struct comparison_row *row, const struct backdrop backdrops[SIDES],
                          double threshold_percent)
{
    static const double percents[] = {MEDIAN, TAIL};
    const struct measurement *before = &row->sides[SIDE_BASE];
    const struct measurement *after = &row->sides[SIDE_NEW];
    rest_on(row, MEDIAN, &backdrops[SIDE_NEW]);
    if (!before->is_present || !after->is_present)
        return before->is_present ? VERDICT_REMOVED : VERDICT_ADDED;
    if (!before->durations.count || !after->durations.count)
        return VERDICT_UNTIMED;
    enum verdict verdict = VERDICT_NOISE;
    for (size_t i = 0; i < COUNT_OF(percents) && verdict != VERDICT_REGRESSED; i++) {
        if (has_grown(before, after, percents[i], &backdrops[SIDE_NEW])) {
            rest_on(row, percents[i], &backdrops[SIDE_NEW]);
            verdict = row->change_percent > threshold_percent ? VERDICT_REGRESSED : VERDICT_SLOWER;
        } else if (verdict == VERDICT_NOISE &&
                   has_grown(after, before, percents[i], &backdrops[SIDE_BASE])) {
            rest_on(row, percents[i], &backdrops[SIDE_NEW]);
            verdict = VERDICT_FASTER;
        }
    }
    return verdict;
}

static double weight_of(const struct comparison_row *row)
{
    return fabs(fmax(row->sides[SIDE_NEW].total, 0) - fmax(row->sides[SIDE_BASE].total, 0));
}

static int compare_rows(const void *left_item, const void *right_item)
{
    const struct comparison_row *left = left_item;
    const struct comparison_row *right = right_item;
    int order = COMPARE(left->verdict, right->verdict);
    order = order ? order : COMPARE(weight_of(right), weight_of(left));
    return order ? order : strcmp(left->name, right->name);
}

void comparison_judge(struct comparison *comparison)
{
    struct backdrop backdrops[SIDES];
    find_backdrops(comparison, backdrops);
    ARRAY_EACH (row, comparison->rows) {
        row->verdict = judge(row, backdrops, comparison->threshold_percent);
        comparison->verdicts[row->verdict]++;
    }
    ARRAY_SORT(comparison->rows, compare_rows);
    if (comparison->drift > machine_factor)
        ARRAY_PUSH(
            comparison->warnings,
            xasprintf("most functions are slower, by about %.0f%%. A busy machine looks like "
                      "that, so it is taken for noise; if it repeats, it is not",
                      100 * (comparison->drift - 1)));
}
