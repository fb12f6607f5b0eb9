/* Which changes are more than noise. docs/reports.md gives the rule in words. */
#include "runtime/reports/comparison.h"

#include <math.h>

/* Of a percentile's rank: wide enough for thousands of functions to be tested at once. */
static const double standard_errors = 4;
/* A shared machine runs the same code this much faster or slower, with no other sign of it. */
static const double machine_factor = 1.18;
static const double estimate_factor = 1.25;
static const double tail_factor = 1.5;
static const double largest_jitter = 4;
static const double largest_drift = 4;
/* A cache miss, which a change of addresses can add to every call. */
static const double call_slack_ns = 100;
/* One call proves little: it may have shared its core, or lost it for a time slice. */
static const double lone_call_share = 0.6;
static const double stall_ns = 10e6;
static const double slice_ns = 3e6;
/* A call that is longer loses time slices whenever its core is shared. */
static const double long_call_ns = 500e3;
/* More than a few in a hundred of longer calls are preempted on a busy machine. */
static const double longest_tail_mean_ns = 50e3;
static const double least_added_ns = 50e3;
static const double least_added_share = 0.005;
/* A change that is this much of the run is not one of thousands, and needs fewer allowances. */
static const double significant_share = 0.03;
static const double significant_factor = 1.33;
static const double significant_slack_ns = 15;
static const double least_sampled_ns = 50; /* a lone sample finds its code cold */
static const double significant_stall_ns = 1e6;
/* The calls are the same ones, each made longer, if their percentiles' ratios are this close. */
static const double same_shape_factor = 1.25;
/* Start-up and a busy core change a process's CPU time too. */
static const double cpu_slack_ns = 2e6;
static const double cpu_factor = 1.05;
static const double largest_wait = 8;
/* Busy neighbours share the caches and the core, which slows the code while it runs too. */
static const double largest_sharing = 1.35;

enum {
    MEDIAN = 50,
    TAIL = 95,
    LEAST_TAIL_CALLS = 400,
    MANY_ROWS = 50,
    LEAST_CALLS_AMONG_MANY = 10, /* of their rare calls, some always meet a stall */
    STALL_MEDIANS = 10,
    LEAST_LONG_CALLS = 3,
    LEAST_SAMPLES = 50,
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
    double sharing;
    double significant_factor; /* with the drift and the sharing */
    double all_self_ns;
    struct cpu_use from;
    struct cpu_use to;
};

/* One row, in one direction. */
struct change {
    const struct measurement *from;
    const struct measurement *to;
    const struct backdrop *backdrop;
    double whole_ns; /* what makes a change significant */
    bool may_overlap;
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

static double fewer_calls(const struct change *change)
{
    return fmin((double)change->from->timed, (double)change->to->timed);
}

/* A few samples may then stand for most of the calls. */
static bool is_sparse(const struct change *change)
{
    return change->from->count > 2 * change->from->timed ||
           change->to->count > 2 * change->to->timed;
}

/* What the calls of `to` take beyond as many of `from`. */
static double added_ns(const struct change *change)
{
    return (distribution_mean(&change->to->durations) -
            distribution_mean(&change->from->durations)) *
           (double)change->to->count;
}

/* Recursive calls, and transactions that are under way together, all wait when one thread does. */
static double overlap_of(const struct change *change)
{
    const double span_ns =
        change->may_overlap ? change->backdrop->to.elapsed_ns : change->to->total;
    return fmax(distribution_mean(&change->to->durations) * (double)change->to->count / span_ns, 1);
}

/* What threads other than the main one waited is not kept. It is bounded by how often they were
 * preempted, and is not the cause if the CPU time has grown too. */
static double guess_waiting_ns(const struct change *change)
{
    const struct backdrop *backdrop = change->backdrop;
    const double stalls_ns = stall_ns / sqrt(fewer_calls(change));
    if (isnan(backdrop->to.running_ns + backdrop->from.running_ns))
        return (backdrop->crowding - 1) * change->from->total + stalls_ns;
    const double preempted_ns = backdrop->to.waiting_ns + backdrop->to.preemptions * stall_ns;
    const double computed_ns = backdrop->to.running_ns - cpu_slack_ns -
                               backdrop->sharing * machine_factor * backdrop->from.running_ns;
    return fmin(fmin(preempted_ns * overlap_of(change) + stalls_ns,
                     fmax(added_ns(change) - 4 * overlap_of(change) * fmax(computed_ns, 0), 0)),
                largest_wait * change->from->total);
}

/* A hypervisor takes the CPU from calls that compute, and the scheduler does not see it. */
static double stolen_ns(const struct change *change)
{
    const struct backdrop *backdrop = change->backdrop;
    const double seen_ns = fmax(backdrop->to.running_ns - backdrop->from.running_ns, 0) +
                           fmax(backdrop->to.waiting_ns - backdrop->from.waiting_ns, 0);
    return backdrop->from.running_ns > change->from->total / 2
               ? fmin(fmax(added_ns(change) / overlap_of(change) - seen_ns, 0), 2 * stall_ns)
               : 0;
}

/* The most that a call of `to` spent waiting for a CPU, on average. */
static double waiting_ns(const struct change *change)
{
    const struct cpu_use *use = &change->backdrop->to;
    const double known_ns = fmin(use->waiting_ns + stolen_ns(change), change->to->off_cpu);
    return (use->has_every_wait ? known_ns * overlap_of(change) : guess_waiting_ns(change)) /
           (double)change->to->count;
}

/* The mean call of `from`, less what it is known to have waited. */
static double unhindered_mean_ns(const struct change *change)
{
    const struct measurement *from = change->from;
    const struct cpu_use *use = &change->backdrop->from;
    const double off_cpu_ns = isnan(from->off_cpu) ? from->total - use->running_ns : from->off_cpu;
    const bool is_known =
        !change->may_overlap && use->has_every_wait && change->backdrop->to.has_every_wait;
    return distribution_mean(&from->durations) -
           (is_known ? fmin(fmax(off_cpu_ns, 0), use->waiting_ns) / (double)from->count : 0);
}

/* Long calls lose time slices. And where threads wait for each other, the scheduler decides how
 * many of the calls block. */
static bool may_have_waited(const struct change *change, double percent)
{
    const double ns = percentile_of(change->to, percent);
    return ns > long_call_ns || (!change->backdrop->to.has_every_wait &&
                                 ns > STALL_MEDIANS * percentile_of(change->from, percent) &&
                                 ns < change->from->durations.max);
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
    const double factor = machine_factor * backdrop->drift * (1 + lone_call_share / calls) *
                          fmax(jitter_of(from), jitter_of(to)) *
                          (from->is_estimated || to->is_estimated ? estimate_factor : 1) *
                          (percent == TAIL ? tail_factor : 1);
    const double affected = percent == TAIL ? (100 - percent) / 100 : 1;
    const double limit =
        (bound_of(from, percent, 1) + call_slack_ns) * factor + stall_ns / (calls * calls * calls) +
        (may_have_waited(change, percent) ? waiting_ns(change) * 100 / (100 - percent) : 0);
    const double doubt = percentile_of(to, percent) - bound_of(to, percent, -1);
    return fmax(limit + doubt - percentile_of(from, percent),
                backdrop->least_added_ns / (affected * (double)to->count));
}

/* For a significant change: how far a call that took `ns` must have grown. */
static double narrow_noise_ns(const struct change *change, double ns)
{
    const double calls = (double)change->to->count;
    const double trusted_ns = is_sparse(change) ? fmax(ns, least_sampled_ns) : ns;
    return fmax(change->backdrop->significant_factor * trusted_ns - ns + significant_slack_ns +
                    significant_stall_ns / calls,
                significant_share * change->whole_ns / calls);
}

/* Whether the short calls and the long ones have all grown, and chance did not choose them. */
static bool has_grown_throughout(const struct change *change)
{
    static const double percents[] = {10, 25, MEDIAN, 75};
    if (is_sparse(change) && fewer_calls(change) < LEAST_SAMPLES)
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
    const double mean = unhindered_mean_ns(change);
    const bool is_beyond_waiting =
        !may_have_waited(change, 10) || distribution_mean(&change->to->durations) - mean >
                                            waiting_ns(change) + narrow_noise_ns(change, mean);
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
    const double unhindered = unhindered_mean_ns(change);
    return fmax(narrow_noise_ns(change, mean),
                narrow_noise_ns(change, unhindered) + waiting_ns(change) - (mean - unhindered)) +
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
    /* Only hot, short functions are sampled, and those cannot slow down without using the CPU. */
    if (is_sparse(change) &&
        change->backdrop->to.running_ns - cpu_factor * change->backdrop->from.running_ns <
            added_ns(change) / overlap_of(change) / 2)
        return false;
    if (percent == MEDIAN && may_have_waited(change, MEDIAN) &&
        distribution_mean(&change->to->durations) - unhindered_mean_ns(change) <=
            machine_factor * waiting_ns(change))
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

/* How crowded the CPUs were, from 0 for not at all to 1 for a whole neighbour or more. */
static double neighbours_of(const struct cpu_use *use)
{
    const double waiting_ns = use->has_every_wait ? use->waiting_ns : use->preemptions * slice_ns;
    return fmin(fmax(waiting_ns / use->running_ns, 0), 1);
}

static double sharing_of(const struct comparison *comparison, enum side side)
{
    const double more =
        neighbours_of(&comparison->cpu_uses[side]) -
        neighbours_of(&comparison->cpu_uses[side == SIDE_NEW ? SIDE_BASE : SIDE_NEW]);
    return 1 + (largest_sharing - 1) * fmax(more, 0);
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
            .sharing = sharing_of(comparison, side),
            .significant_factor = significant_factor * sharing_of(comparison, side),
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
