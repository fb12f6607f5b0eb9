#include "runtime/inside/fold/durations.h"

#include "runtime/inside/fold/call_tree.h"

#include <string.h>

void durations_count_slowly(struct fold *fold, heap_ref stats, uint32_t bucket, uint32_t weight)
{
    struct function_stats *function = FOLD_AT(fold, function_stats, stats);
    if (function->early_count < EARLY_DURATIONS && weight <= UINT16_MAX) {
        function->early[function->early_count] =
            (struct early_duration){(uint16_t)bucket, (uint16_t)weight};
        function->early_count++;
        return;
    }
    /* Where the reference to the next octave is kept, as an offset because the heap may move. */
    size_t link = stats + offsetof(struct function_stats, octaves) +
                  bucket / OCTAVE_BUCKETS * sizeof(heap_ref);
    for (;;) {
        heap_ref octave = *(heap_ref *)(void *)(fold->heap + link);
        if (!octave) {
            octave = fold_allocate(fold, sizeof(struct octave));
            if (!octave) {
                fold->lost_events++;
                return;
            }
            *(heap_ref *)(void *)(fold->heap + link) = octave;
        }
        uint32_t *count = &FOLD_AT(fold, octave, octave)->counts[bucket % OCTAVE_BUCKETS];
        if (!__builtin_add_overflow(*count, weight, count))
            return;
        link = octave + offsetof(struct octave, carry);
        weight = 1;
    }
}

void durations_clear(struct fold *fold, heap_ref ref)
{
    struct function_stats *stats = FOLD_AT(fold, function_stats, ref);
    stats->sum = stats->recursive_sum = 0;
    stats->sum_of_squares = 0;
    stats->min = INT64_MAX;
    stats->max = 0;
    stats->early_count = 0;
    for (uint32_t i = 0; i < HISTOGRAM_OCTAVES; i++)
        for (heap_ref octave = stats->octaves[i]; octave;
             octave = FOLD_AT(fold, octave, octave)->carry)
            memset(FOLD_AT(fold, octave, octave)->counts, 0, offsetof(struct octave, carry));
}
