#include "runtime/model/distribution.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

enum {
    BINS_BEFORE_MERGING = 4096,
    CELL_BITS = 10,
};

/* Bins merge on a fixed grid of 0.1%, so that merging again moves them no further. With a bucket's
 * own 0.8%, this keeps percentiles within 1%. */
static uint64_t cell_of(double ns)
{
    uint64_t bits = 0;
    memcpy(&bits, &ns, sizeof bits);
    return bits >> (DBL_MANT_DIG - 1 - CELL_BITS);
}

static int compare_bins(const void *left, const void *right)
{
    return COMPARE(((const struct bin *)left)->ns, ((const struct bin *)right)->ns);
}

/* Those of one thread are. */
static bool is_in_order(const struct distribution *distribution)
{
    for (uint32_t i = 1; i < distribution->bins.count; i++)
        if (distribution->bins.items[i].ns < distribution->bins.items[i - 1].ns)
            return false;
    return true;
}

void distribution_settle(struct distribution *distribution)
{
    if (!is_in_order(distribution))
        ARRAY_SORT(distribution->bins, compare_bins);
    struct bin *bins = distribution->bins.items;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < distribution->bins.count; i++) {
        if (kept && cell_of(bins[i].ns) == cell_of(bins[kept - 1].ns))
            bins[kept - 1].count += bins[i].count;
        else
            bins[kept++] = bins[i];
    }
    distribution->bins.count = kept;
}

void distribution_add_bin(struct distribution *distribution, struct bin bin)
{
    if (distribution->bins.count == distribution->bins.capacity &&
        distribution->bins.count >= BINS_BEFORE_MERGING) {
        distribution_settle(distribution);
        distribution->bins.items =
            array_reserve(distribution->bins.items, &distribution->bins.capacity,
                          2 * (size_t)distribution->bins.count, sizeof(struct bin));
    }
    ARRAY_PUSH(distribution->bins, bin);
    distribution->count += bin.count;
}

void distribution_merge(struct distribution *into, const struct distribution *from)
{
    const bool was_empty = !into->bins.count;
    ARRAY_EACH (bin, from->bins)
        distribution_add_bin(into, *bin);
    into->sum += from->sum;
    into->sum_of_squares += from->sum_of_squares;
    into->min = fmin(into->min, from->min);
    into->max = fmax(into->max, from->max);
    if (!was_empty)
        distribution_settle(into);
}

void distribution_scale(struct distribution *distribution, double factor)
{
    ARRAY_EACH (bin, distribution->bins) {
        bin->ns *= factor;
        bin->width *= factor;
    }
    distribution->sum *= factor;
    distribution->sum_of_squares *= factor * factor;
    distribution->min *= factor;
    distribution->max *= factor;
}

static double within_range(const struct distribution *distribution, double ns)
{
    return ns < distribution->min   ? distribution->min
           : ns > distribution->max ? distribution->max
                                    : ns;
}

double distribution_mean(const struct distribution *distribution)
{
    if (!distribution->count)
        return NAN;
    return within_range(distribution, (double)(distribution->sum / distribution->count));
}

double distribution_deviation(const struct distribution *distribution)
{
    if (!distribution->count)
        return NAN;
    const long double mean = distribution->sum / distribution->count;
    const long double variance = distribution->sum_of_squares / distribution->count - mean * mean;
    return variance > 0 && distribution->min < distribution->max ? sqrt((double)variance) : 0;
}

double distribution_percentile(const struct distribution *distribution, double percent)
{
    if (!distribution->count)
        return NAN;
    /* The small term keeps 99.9% of 1000 at rank 999. */
    const double rank = ceil((double)distribution->count * percent / 100 - 1e-9);
    if (rank >= (double)distribution->count)
        return distribution->max;
    if (rank <= 1)
        return distribution->min;
    uint64_t below = 0;
    ARRAY_EACH (bin, distribution->bins) {
        below += bin->count;
        if ((double)below >= rank)
            return within_range(distribution, bin->ns);
    }
    return distribution->max;
}
