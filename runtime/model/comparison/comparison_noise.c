/* Which changes are more than noise. docs/reports.md gives the rule in words. */
#include "runtime/model/comparison/comparison_waiting.h"

#include <math.h>

/* Of a percentile's rank: wide enough for thousands of functions to be tested at once. */
static const double standard_errors = 4;
static const double estimate_factor = 1.25;
static const double tail_factor = 1.5;
static const double largest_jitter = 4;
static const double largest_drift = 4;
/* A cache miss, which a change of addresses can add to every call. */
static const double call_slack_ns = 100;
/* One call proves little: it may have shared its core, or lost it for a time slice. */
static const double lone_call_share = 0.6;
/* More than a few in a hundred of longer calls are preempted on a busy machine. */
static const double longest_tail_mean_ns = 50e3;
static const double least_added_ns = 50e3;
static const double least_added_share = 0.005;
/* A change that is this much of the run is not one of thousands, and needs fewer allowances. */
static const double significant_share = 0.03;
static const double significant_factor = 1.33;
static const double significant_slack_ns = 15;
static const double least_paced_ns = 50; /* a lone timed call finds its code cold */
static const double significant_stall_ns = 1e6;
/* The calls are the same ones, each made longer, if their percentiles' ratios are this close. */
static const double same_shape_factor = 1.25;
static const double cpu_factor = 1.05; /* what CPU time differs by from run to run */

enum {
    MEDIAN = 50,
    TAIL = 95,
    LEAST_TAIL_CALLS = 400,
    MANY_ROWS = 50,
    LEAST_CALLS_AMONG_MANY = 10, /* of their rare calls, some always meet a stall */
    STALL_MEDIANS = 10,
    LEAST_LONG_CALLS = 3,
    LEAST_PACED_TIMINGS = 50,
    LEAST_WITNESSES = 8,
    LEAST_WITNESS_CALLS = 20,
    LEAST_WITNESS_NS = 30,
    SHORT_WITNESS_NS = 1000,
};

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

/* A few timed calls may then stand for most of the calls. */
static bool is_sparse(const struct change *change)
{
    return change->from->count > 2 * change->from->timed ||
           change->to->count > 2 * change->to->timed;
}

/* For any row: how far the percentile of `to` must be above that of `from`. */
static double wide_noise_ns(const struct change *change, double percent)
{
    const struct measurement *from = change->from;
    const struct measurement *to = change->to;
    const struct backdrop *backdrop = change->backdrop;
    const double calls = fewer_calls(change);
    if (is_sparse(change) || calls < (double)backdrop->least_calls ||
        (percent == TAIL && (calls < LEAST_TAIL_CALLS || from->is_estimated || to->is_estimated ||
                             distribution_mean(&from->durations) > longest_tail_mean_ns)))
        return INFINITY;
    const double affected = (double)to->count * (percent == TAIL ? (100 - percent) / 100 : 1);
    const bool is_small = (percentile_of(to, percent) - percentile_of(from, percent)) * affected <
                          significant_share * change->whole_ns;
    const double factor = (is_small ? backdrop->sharing : 1) * machine_factor * backdrop->drift *
                          (1 + lone_call_share / calls) * fmax(jitter_of(from), jitter_of(to)) *
                          (from->is_estimated || to->is_estimated ? estimate_factor : 1) *
                          (percent == TAIL ? tail_factor : 1);
    const double limit =
        (bound_of(from, percent, 1) + call_slack_ns) * factor + stall_ns / (calls * calls * calls) +
        (change_may_have_waited(change, percent) ? change_waiting_ns(change) * 100 / (100 - percent)
                                                 : 0);
    const double doubt = percentile_of(to, percent) - bound_of(to, percent, -1);
    return fmax(limit + doubt - percentile_of(from, percent), backdrop->least_added_ns / affected);
}

/* For a significant change: how far a call that took `ns` must have grown. */
static double narrow_noise_ns(const struct change *change, double ns)
{
    const double calls = (double)change->to->count;
    const double trusted_ns = is_sparse(change) ? fmax(ns, least_paced_ns) : ns;
    return fmax(change->backdrop->significant_factor * trusted_ns - ns + significant_slack_ns +
                    significant_stall_ns / calls,
                significant_share * change->whole_ns / calls);
}

/* Whether the short calls and the long ones have all grown, and chance did not choose them. */
static bool has_grown_throughout(const struct change *change)
{
    static const double percents[] = {10, 25, MEDIAN, 75};
    if (is_sparse(change) && fewer_calls(change) < LEAST_PACED_TIMINGS)
        return false;
    double least = INFINITY;
    double most = 0;
    for (size_t i = 0; i < COUNT_OF(percents); i++) {
        const double ratio =
            percentile_of(change->to, percents[i]) / percentile_of(change->from, percents[i]);
        least = fmin(least, ratio);
        most = fmax(most, ratio);
    }
    return least > change->backdrop->significant_factor &&
           (bound_of(change->to, MEDIAN, -1) > bound_of(change->from, MEDIAN, 1) ||
            (change->to->count == change->from->count && most < least * same_shape_factor));
}

/* The rise in the median that would be more than noise. */
static double median_noise_ns(const struct change *change)
{
    const double median = percentile_of(change->from, MEDIAN);
    const double wide_ns = wide_noise_ns(change, MEDIAN);
    const double rise_ns = percentile_of(change->to, MEDIAN) - median;
    double narrow_ns = narrow_noise_ns(change, median);
    /* Waiting may have lengthened some calls by more than others, which the mean is proof against.
     */
    const double mean = change_unhindered_mean_ns(change);
    const bool is_beyond_waiting = !change_may_have_waited(change, 10) ||
                                   distribution_mean(&change->to->durations) - mean >
                                       change_waiting_ns(change) + narrow_noise_ns(change, mean);
    if (rise_ns > narrow_ns && !(is_beyond_waiting && has_grown_throughout(change)))
        narrow_ns = INFINITY;
    return fmin(wide_ns, narrow_ns);
}

static double longest_call(const struct measurement *side, uint32_t place)
{
    const double count = (double)side->durations.count;
    return percentile_of(side, 100 * (count + 1 - place) / count);
}

/* The rise in the mean that would be more than noise. It shows a few long calls among many short
 * ones, if they are the same calls. The longest call alone proves nothing. */
static double mean_noise_ns(const struct change *change)
{
    const struct measurement *from = change->from;
    const struct measurement *to = change->to;
    const double long_ns = longest_call(from, LEAST_LONG_CALLS);
    const double growth = longest_call(to, LEAST_LONG_CALLS) / long_ns;
    const double mean = distribution_mean(&from->durations);
    if (from->count != to->count || from->is_estimated || to->is_estimated ||
        from->timed <= LEAST_LONG_CALLS || long_ns < STALL_MEDIANS * percentile_of(from, MEDIAN) ||
        long_ns < long_call_ns || growth < change->backdrop->significant_factor)
        return INFINITY;
    const double unhindered = change_unhindered_mean_ns(change);
    return fmax(narrow_noise_ns(change, mean), narrow_noise_ns(change, unhindered) +
                                                   change_waiting_ns(change) -
                                                   (mean - unhindered)) +
           fmax(to->durations.max - growth * from->durations.max, 0) / (double)to->count;
}

static double value_of(const struct measurement *side, double percent)
{
    return isnan(percent) ? distribution_mean(&side->durations) : percentile_of(side, percent);
}

static double noise_ns(const struct change *change, double percent)
{
    return isnan(percent)      ? mean_noise_ns(change)
           : percent == MEDIAN ? median_noise_ns(change)
                               : wide_noise_ns(change, percent);
}

static bool has_grown(const struct change *change, double percent)
{
    /* Fewer calls that do more each, or the cheap ones gone, is no slowdown. */
    if (change->to->count < change->from->count && !(change->to->total > change->from->total))
        return false;
    /* Only hot, short functions are paced, and those cannot slow down without using the CPU. */
    if (is_sparse(change) &&
        change->backdrop->to.running_ns - cpu_factor * change->backdrop->from.running_ns <
            change_added_ns(change) / change_overlap(change) / 2)
        return false;
    if (percent == MEDIAN && change_may_have_waited(change, MEDIAN) &&
        distribution_mean(&change->to->durations) - change_unhindered_mean_ns(change) <=
            machine_factor * change_waiting_ns(change))
        return false;
    return value_of(change->to, percent) - value_of(change->from, percent) >
           noise_ns(change, percent);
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
        if (row->module && is_witness(&row->sides[SIDE_BASE]) && is_witness(&row->sides[SIDE_NEW]))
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
            .least_calls = is_large ? LEAST_CALLS_AMONG_MANY : 1,
            .sharing = comparison_sharing(comparison, side),
            .significant_factor = significant_factor * comparison_sharing(comparison, side),
            .all_self_ns = all_self_ns,
            .from = comparison->cpu_uses[side == SIDE_NEW ? SIDE_BASE : SIDE_NEW],
            .to = comparison->cpu_uses[side]};
    if (ratios.count >= LEAST_WITNESSES) {
        const uint32_t quarter = ratios.count / 4;
        const double drifts[] = {[SIDE_BASE] = 1 / ratios.items[quarter],
                                 [SIDE_NEW] = ratios.items[ratios.count - 1 - quarter]};
        comparison->drift = ratios.items[ratios.count / 2];
        for (int side = 0; side < SIDES; side++)
            backdrops[side].drift = fmin(fmax(drifts[side], 1), largest_drift);
        backdrops[SIDE_BASE].significant_factor *=
            fmin(fmax(1 / comparison->drift, 1), largest_drift);
        backdrops[SIDE_NEW].significant_factor *= fmin(fmax(comparison->drift, 1), largest_drift);
    }
    free(ratios.items);
}

static struct change change_to(enum side side, const struct comparison_row *row,
                               const struct backdrop backdrops[SIDES])
{
    return (struct change){&row->sides[side == SIDE_NEW ? SIDE_BASE : SIDE_NEW], &row->sides[side],
                           &backdrops[side],
                           row->module ? backdrops[side].all_self_ns : row->whole_ns, !row->module};
}

static void rest_on(struct comparison_row *row, double percent, const struct change *rise)
{
    row->percentile = percent;
    for (int side = 0; side < SIDES; side++)
        row->values[side] = value_of(&row->sides[side], percent);
    const double base = row->values[SIDE_BASE];
    row->change_percent = 100 * (row->values[SIDE_NEW] / base - 1);
    row->noise_percent =
        isnan(base + row->values[SIDE_NEW]) ? NAN : 100 * noise_ns(rise, percent) / base;
}

static enum verdict judge(struct comparison_row *row, const struct backdrop backdrops[SIDES],
                          double threshold_percent)
{
    static const double percents[] = {MEDIAN, TAIL, NAN};
    const struct change rise = change_to(SIDE_NEW, row, backdrops);
    const struct change fall = change_to(SIDE_BASE, row, backdrops);
    rest_on(row, MEDIAN, &rise);
    if (!rise.from->is_present || !rise.to->is_present)
        return rise.from->is_present ? VERDICT_REMOVED : VERDICT_ADDED;
    if (!rise.from->durations.count || !rise.to->durations.count)
        return VERDICT_UNTIMED;
    enum verdict verdict = VERDICT_NOISE;
    for (size_t i = 0; i < COUNT_OF(percents) && verdict != VERDICT_REGRESSED; i++) {
        if (has_grown(&rise, percents[i])) {
            rest_on(row, percents[i], &rise);
            verdict = row->change_percent > threshold_percent ? VERDICT_REGRESSED : VERDICT_SLOWER;
        } else if (verdict == VERDICT_NOISE && has_grown(&fall, percents[i])) {
            rest_on(row, percents[i], &rise);
            verdict = VERDICT_FASTER;
        }
    }
    return verdict;
}

static double weight_of(const struct comparison_row *row)
{
    if (row->sides[SIDE_BASE].sampled.samples || row->sides[SIDE_NEW].sampled.samples)
        return fabs(row->values[SIDE_NEW] - row->values[SIDE_BASE]);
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
        row->verdict = comparison->samplings[SIDE_BASE]
                           ? comparison_judge_samples(comparison, row)
                           : judge(row, backdrops, comparison->threshold_percent);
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
