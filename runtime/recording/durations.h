/* Adds the durations of finished calls to a function's statistics. */
#ifndef RUNTIME_RECORDING_DURATIONS_H
#define RUNTIME_RECORDING_DURATIONS_H

#include "runtime/recording/fold.h"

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

#endif
