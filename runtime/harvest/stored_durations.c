#include "runtime/harvest/stored_durations.h"

static void add_bucket(struct duration_sum *sum, uint32_t bucket, uint64_t count)
{
    if (!count || bucket >= HISTOGRAM_OCTAVES * OCTAVE_BUCKETS)
        return;
    ARRAY_PUSH(sum->buckets, (struct counted_bucket){bucket, count});
    sum->count += count;
}

static bool add_histogram(struct duration_sum *sum, const struct fold *fold,
                          const struct function_stats *stats)
{
    for (uint32_t i = 0; i < stats->early_count && i < EARLY_DURATIONS; i++)
        add_bucket(sum, stats->early[i].bucket, stats->early[i].weight);
    for (uint32_t index = 0; index < HISTOGRAM_OCTAVES; index++) {
        heap_ref ref = stats->octaves[index];
        for (uint32_t shift = 0; ref && shift < 64; shift += 32) {
            if (!fold_holds(fold, ref, sizeof(struct octave)))
                return false;
            const struct octave *octave = FOLD_AT(fold, octave, ref);
            for (uint32_t i = 0; i < OCTAVE_BUCKETS; i++)
                add_bucket(sum, index * OCTAVE_BUCKETS + i, (uint64_t)octave->counts[i] << shift);
            ref = octave->carry;
        }
    }
    return true;
}

bool stored_durations_add(struct duration_sum *sum, const struct fold *fold,
                          const struct function_stats *stats)
{
    const uint64_t before = sum->count;
    const bool is_whole = add_histogram(sum, fold, stats);
    if (sum->count != before) {
        sum->min = before && sum->min < stats->min ? sum->min : stats->min;
        sum->max = before && sum->max > stats->max ? sum->max : stats->max;
        sum->sum += stats->sum;
        sum->sum_of_squares += stats->sum_of_squares;
    }
    return is_whole;
}

static int compare_buckets(const void *left, const void *right)
{
    return COMPARE(((const struct counted_bucket *)left)->bucket,
                   ((const struct counted_bucket *)right)->bucket);
}

Stored__Durations *stored_durations_finish(struct obstack *memory, struct duration_sum *sum)
{
    if (!sum->buckets.count)
        return NULL;
    Stored__Durations *durations = PROTO_NEW(memory, durations);
    durations->min = (double)sum->min / SIXTEENTHS;
    durations->max = (double)sum->max / SIXTEENTHS;
    durations->sum = (double)sum->sum / SIXTEENTHS;
    durations->sum_of_squares = (double)sum->sum_of_squares;
    ARRAY_SORT(sum->buckets, compare_buckets);
    uint32_t latest = 0;
    ARRAY_EACH (each, sum->buckets) {
        if (!durations->n_counts || each->bucket != latest) {
            PROTO_PUSH(memory, durations, bucket_steps, each->bucket - latest);
            PROTO_PUSH(memory, durations, counts, 0);
        }
        durations->counts[durations->n_counts - 1] += each->count;
        latest = each->bucket;
    }
    free(sum->buckets.items);
    return durations;
}

Stored__Durations *stored_durations_of(struct obstack *memory, const struct fold *fold,
                                       const struct function_stats *stats, bool *is_whole)
{
    struct duration_sum sum = {0};
    *is_whole &= stored_durations_add(&sum, fold, stats);
    return stored_durations_finish(memory, &sum);
}
