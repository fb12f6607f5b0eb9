#include "runtime/model/figure.h"

#include <math.h>

enum mark mark_of(bool is_estimate, bool is_lower_bound)
{
    return is_estimate ? MARK_ESTIMATE : is_lower_bound ? MARK_LOWER_BOUND : MARK_MEASURED;
}

enum mark mark_of_sum(enum mark left, enum mark right)
{
    if (left == MARK_NOT_MEASURED || right == MARK_NOT_MEASURED)
        return left == MARK_NOT_MEASURED ? right : left;
    return left > right ? left : right;
}

struct figure figure_of(double value, enum mark mark)
{
    if (isnan(value) || mark == MARK_NOT_MEASURED)
        return (struct figure){NAN, MARK_NOT_MEASURED};
    return (struct figure){value, mark};
}

struct figure figure_measured(double value)
{
    return figure_of(value, MARK_MEASURED);
}

struct figure figure_add(struct figure left, struct figure right)
{
    return figure_of((isnan(left.value) ? 0 : left.value) + (isnan(right.value) ? 0 : right.value),
                     mark_of_sum(left.mark, right.mark));
}

struct figure figure_share(struct figure part, double whole)
{
    return figure_of(100 * part.value / whole, part.mark);
}

struct figure series_statistic(struct series series, enum statistic statistic)
{
    static const double percents[STATISTICS] = {
        [STATISTIC_MIN] = 0,  [STATISTIC_P50] = 50,    [STATISTIC_P90] = 90,
        [STATISTIC_P99] = 99, [STATISTIC_P999] = 99.9, [STATISTIC_MAX] = 100};
    return statistic == STATISTIC_MEAN
               ? figure_of(distribution_mean(series.distribution), series.mark)
               : series_percentile(series, percents[statistic]);
}

struct figure series_percentile(struct series series, double percent)
{
    return figure_of(distribution_percentile(series.distribution, percent), series.mark);
}

/* Longer members could lie closer together, or in another range, so bounds on them bound neither
 * of these. */
static enum mark mark_of_shape(struct series series)
{
    return series.mark == MARK_LOWER_BOUND ? MARK_ESTIMATE : series.mark;
}

struct figure series_deviation(struct series series)
{
    return figure_of(distribution_deviation(series.distribution), mark_of_shape(series));
}

struct figure series_portion(struct series series, double amount)
{
    return figure_of(amount, mark_of_shape(series));
}
