#include "runtime/harvest/stored_durations.h"

#include <math.h>

static void add_bucket(struct distribution *durations, double per_tick, uint32_t bucket,
                       uint64_t count)
{
    if (!count || bucket >= HISTOGRAM_OCTAVES * OCTAVE_BUCKETS)
        return;
    const double start = (double)histogram_bucket_start(bucket) * per_tick;
    const double end = (double)histogram_bucket_start(bucket + 1) * per_tick;
    distribution_add_bin(durations, (struct bin){(start + end) / 2, count, end - start});
}

static bool add_histogram(const struct fold *fold, const struct function_stats *stats,
                          double per_tick, struct distribution *durations)
{
    for (uint32_t i = 0; i < stats->early_count && i < EARLY_DURATIONS; i++)
        add_bucket(durations, per_tick, stats->early[i].bucket, stats->early[i].weight);
    for (uint32_t index = 0; index < HISTOGRAM_OCTAVES; index++) {
        heap_ref ref = stats->octaves[index];
        for (uint32_t shift = 0; ref && shift < 64; shift += 32) {
            if (!fold_holds(fold, ref, sizeof(struct octave)))
                return false;
            const struct octave *octave = FOLD_AT(fold, octave, ref);
            for (uint32_t i = 0; i < OCTAVE_BUCKETS; i++)
                add_bucket(durations, per_tick, index * OCTAVE_BUCKETS + i,
                           (uint64_t)octave->counts[i] << shift);
            ref = octave->carry;
        }
    }
    return true;
}

bool stored_durations_add(const struct fold *fold, const struct function_stats *stats,
                          double per_tick, struct distribution *durations)
{
    const uint64_t before = durations->count;
    const bool is_whole = add_histogram(fold, stats, per_tick, durations);
    const double per_unit = per_tick / (1 << TIME_UNIT_SHIFT);
    if (durations->count != before) {
        durations->min = fmin(durations->min, (double)stats->min * per_unit);
        durations->max = fmax(durations->max, (double)stats->max * per_unit);
        durations->sum += (long double)stats->sum * per_unit;
        durations->sum_of_squares += (long double)stats->sum_of_squares * per_tick * per_tick;
    }
    return is_whole;
}
