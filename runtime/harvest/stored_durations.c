#include "runtime/harvest/stored_durations.h"

/* Nearly all come in order. */
static void add_bucket(struct duration_sum *sum, uint32_t bucket, uint64_t count)
{
    if (!count || bucket >= HISTOGRAM_OCTAVES * OCTAVE_BUCKETS)
        return;
    struct counted_bucket *place = ARRAY_EXTEND(sum->buckets, 1);
    for (; place > sum->buckets.items && place[-1].bucket > bucket; place--)
        *place = place[-1];
    *place = (struct counted_bucket){bucket, count};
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

Stored__Durations *stored_durations_finish(struct obstack *memory, struct duration_sum *sum)
{
    if (!sum->buckets.count)
        return NULL;
    Stored__Durations *durations = PROTO_NEW(memory, durations);
    durations->min = (double)sum->min / SIXTEENTHS;
    durations->max = (double)sum->max / SIXTEENTHS;
    durations->sum = (double)sum->sum / SIXTEENTHS;
    durations->sum_of_squares = (double)sum->sum_of_squares;
    durations->bucket_steps = proto_allocate(memory, sum->buckets.count * sizeof(uint32_t));
    durations->counts = proto_allocate(memory, sum->buckets.count * sizeof(uint64_t));
    size_t count = 0;
    uint32_t latest = 0;
    ARRAY_EACH (each, sum->buckets) {
        if (!count || each->bucket != latest) {
            durations->bucket_steps[count] = each->bucket - latest;
            durations->counts[count++] = 0;
        }
        durations->counts[count - 1] += each->count;
        latest = each->bucket;
    }
    durations->n_bucket_steps = durations->n_counts = count;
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
