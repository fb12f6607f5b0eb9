/* Counters side by side. docs/counters.md gives the rule for noise in words. */
#include "runtime/counters/known_events.h"
#include "runtime/inside/counting/group.h"
#include "runtime/model/comparison/comparison.h"

#include <math.h>

static const double standard_errors = 3;
/* What two runs of anything differ by. */
static const double least_time_ns = 1e6;
static const double least_count = 5;
static const double least_scheduling_count = 50;

static bool is_same_text(const char *left, const char *right)
{
    return strcasecmp(left ? left : "", right ? right : "") == 0;
}

/* By code too, so that cs is context-switches. */
static bool is_same_counter(const struct counter_reading *left, const struct counter_reading *right)
{
    struct counter_spec one;
    struct counter_spec other;
    return is_same_text(left->cgroup, right->cgroup) && left->modes == right->modes &&
           (is_same_text(left->name, right->name) ||
            (known_events_find(left->name, PROCESSOR_OTHER, &one) && !one.refusal &&
             known_events_find(right->name, PROCESSOR_OTHER, &other) && !other.refusal &&
             one.type == other.type && one.config == other.config));
}

static double least_noise(const struct counter_reading *reading)
{
    struct counter_spec spec;
    if (counter_reading_is_time(reading))
        return least_time_ns;
    if (*reading->unit)
        return 0;
    const bool is_scheduling = known_events_find(reading->name, PROCESSOR_OTHER, &spec) &&
                               counter_spec_happens_in_kernel(&spec);
    return fmax(is_scheduling ? least_scheduling_count : least_count,
                standard_errors * sqrt(reading->value));
}

static enum verdict judge(struct counter_row *row, double threshold_percent)
{
    const struct counter_reading *before = row->sides[SIDE_BASE];
    const struct counter_reading *after = row->sides[SIDE_NEW];
    row->change_percent = row->noise_percent = NAN;
    if (!before || !after)
        return before ? VERDICT_REMOVED : VERDICT_ADDED;
    if (before->reason || after->reason || strcmp(before->unit, after->unit) != 0)
        return VERDICT_UNTIMED;
    const double change = after->value - before->value;
    const double noise =
        fmax(least_noise(before), standard_errors * hypot(before->error, after->error));
    row->change_percent = change == 0 ? 0 : 100 * change / before->value;
    row->noise_percent = 100 * noise / before->value;
    /* A lower bound can only show that its side is the greater. */
    if (fabs(change) <= noise || (change > 0 ? before : after)->is_lower_bound)
        return VERDICT_NOISE;
    return change < 0                                ? VERDICT_FASTER
           : row->change_percent > threshold_percent ? VERDICT_REGRESSED
                                                     : VERDICT_SLOWER;
}

static void add_new(struct comparison *comparison, const struct counter_reading *reading)
{
    ARRAY_EACH (row, comparison->counters) {
        if (!row->sides[SIDE_NEW] && is_same_counter(row->sides[SIDE_BASE], reading)) {
            row->sides[SIDE_NEW] = reading;
            return;
        }
    }
    ARRAY_PUSH(comparison->counters, (struct counter_row){.sides[SIDE_NEW] = reading});
}

void comparison_add_counters(struct comparison *comparison,
                             const reading_array *const readings[SIDES])
{
    ARRAY_EACH (reading, *readings[SIDE_BASE])
        ARRAY_PUSH(comparison->counters, (struct counter_row){.sides[SIDE_BASE] = reading});
    ARRAY_EACH (reading, *readings[SIDE_NEW])
        add_new(comparison, reading);
    const bool are_judged = !comparison->rows.count;
    ARRAY_EACH (row, comparison->counters) {
        row->verdict = judge(row, are_judged ? comparison->threshold_percent : NAN);
        comparison->verdicts[row->verdict] += are_judged;
    }
}
