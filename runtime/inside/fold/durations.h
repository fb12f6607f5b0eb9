/* Adds the durations of finished calls to a function's statistics. */
#ifndef RUNTIME_INSIDE_FOLD_DURATIONS_H
#define RUNTIME_INSIDE_FOLD_DURATIONS_H

#include "runtime/inside/fold/fold.h"

/* Adds `weight` to a bucket whose octave is missing or whose count overflows. */
void durations_count_slowly(struct fold *fold, heap_ref stats, uint32_t bucket, uint32_t weight);

void durations_clear(struct fold *fold, heap_ref ref);

/* Returns false if the heap may have moved. Taking the probes' mean cost out can leave a single
 * duration slightly negative. The sum keeps it, so that the mean stays unbiased. */
static inline bool durations_add(struct fold *fold, char *heap, heap_ref ref, int64_t duration,
                                 uint32_t weight)
{
    struct function_stats *stats = (struct function_stats *)(void *)(heap + ref);
    const int64_t shown = duration < 0 ? 0 : duration;
    const uint64_t ticks = (uint64_t)shown >> TIME_UNIT_SHIFT;
    stats->sum += (int128)duration * weight;
    stats->sum_of_squares += (uint128)ticks * ticks * weight;
    if (__builtin_expect(shown < stats->min, 0))
        stats->min = shown;
    if (__builtin_expect(shown > stats->max, 0))
        stats->max = shown;

    const uint32_t bucket = histogram_bucket(ticks);
    const heap_ref octave = stats->octaves[bucket / OCTAVE_BUCKETS];
    uint32_t *count = &((struct octave *)(void *)(heap + octave))->counts[bucket % OCTAVE_BUCKETS];
    uint32_t added = 0;
    if (__builtin_expect(!octave || __builtin_add_overflow(*count, weight, &added), 0)) {
        durations_count_slowly(fold, ref, bucket, weight);
        return false;
    }
    *count = added;
    return true;
}

/* Adds usual durations at half the cost, with the sums in registers: those that are short, and
 * between the least and the greatest so far. The heap must not move meanwhile. */
struct duration_batch {
    struct function_stats *stats;
    char *heap;
    uint64_t cost;  /* of the probes, in ticks, rounded up */
    uint64_t least; /* these are ticks between two timestamps */
    uint64_t range;
    uint64_t sum;
    uint64_t sum_of_squares;
};

/* `cost` is taken out of each, and none is taken that is then above `most`. Both are time units. */
static inline struct duration_batch durations_begin_batch(char *heap, heap_ref ref, uint32_t cost,
                                                          int64_t most)
{
    const int64_t unit = 1 << TIME_UNIT_SHIFT;
    const int64_t longest = unit << 24;
    struct function_stats *stats = (struct function_stats *)(void *)(heap + ref);
    most = most < stats->max ? most : stats->max;
    most = most < longest ? most : longest;
    struct duration_batch batch = {stats, heap, (uint64_t)((cost + unit - 1) / unit), 0, 0, 0, 0};
    if (stats->min > most)
        return batch;
    batch.least = stats->min ? (uint64_t)((stats->min + cost + unit - 1) / unit) : 0;
    batch.range = (uint64_t)((most + cost) / unit) + 1 - batch.least;
    return batch;
}

static inline bool durations_add_to_batch(struct duration_batch *batch, uint64_t between)
{
    if (__builtin_expect(between - batch->least >= batch->range, 0))
        return false;
    const uint64_t ticks = between < batch->cost ? 0 : between - batch->cost;
    const uint32_t bucket = histogram_bucket(ticks);
    const heap_ref octave = batch->stats->octaves[bucket / OCTAVE_BUCKETS];
    uint32_t *count =
        &((struct octave *)(void *)(batch->heap + octave))->counts[bucket % OCTAVE_BUCKETS];
    if (__builtin_expect(!octave || *count == UINT32_MAX, 0))
        return false;
    ++*count;
    batch->sum += between;
    batch->sum_of_squares += ticks * ticks;
    return true;
}

/* Returns the sum of the `count` durations. */
static inline int64_t durations_end_batch(const struct duration_batch *batch, uint64_t count,
                                          uint32_t cost)
{
    const int64_t sum = (int64_t)((batch->sum << TIME_UNIT_SHIFT) - count * cost);
    batch->stats->sum += sum;
    batch->stats->sum_of_squares += batch->sum_of_squares;
    return sum;
}

#endif
