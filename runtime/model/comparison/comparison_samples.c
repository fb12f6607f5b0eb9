/* Two sampled runs: which functions' events differ by more than chance. */
#include "runtime/model/comparison/comparison_waiting.h"

#include <math.h>

/* Wide enough for thousands of functions to be tested at once. */
static const double standard_errors = 4;

/* Samples fall as a Poisson process does. None at all still allows for about one period. */
static double error_of(const struct profile_sampling *sampling, struct sample_counts counts)
{
    return counts.samples ? (double)counts.events / sqrt((double)counts.samples)
                          : sampling_period(sampling);
}

/* A function that a run did not sample may have run there, so it is neither added nor removed. */
enum verdict comparison_judge_samples(const struct comparison *comparison,
                                      struct comparison_row *row)
{
    const struct profile_sampling *const *samplings = comparison->samplings;
    double errors[SIDES];
    for (int side = 0; side < SIDES; side++) {
        row->values[side] = (double)row->sides[side].sampled.events;
        errors[side] = error_of(samplings[side], row->sides[side].sampled);
    }
    const double base = row->values[SIDE_BASE];
    const double change = row->values[SIDE_NEW] - base;
    const bool depends_on_machine =
        samplings[SIDE_BASE]->is_clock || counter_type_is_hardware(samplings[SIDE_BASE]->type);
    const double noise =
        standard_errors * hypot(errors[SIDE_BASE], errors[SIDE_NEW]) +
        (depends_on_machine ? (machine_factor - 1) * fmin(base, row->values[SIDE_NEW]) : 0);
    row->percentile = NAN;
    row->change_percent = 100 * change / base;
    row->noise_percent = base > 0 ? 100 * noise / base : NAN;
    /* A run with gaps can only show that its side is the greater. */
    const struct profile_sampling *lesser = samplings[change > 0 ? SIDE_BASE : SIDE_NEW];
    if (!(fabs(change) > noise) || lesser->lost || lesser->throttles)
        return VERDICT_NOISE;
    return change < 0                                            ? VERDICT_FASTER
           : row->change_percent > comparison->threshold_percent ? VERDICT_REGRESSED
                                                                 : VERDICT_SLOWER;
}
