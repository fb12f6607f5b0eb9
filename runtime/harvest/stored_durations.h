/* Adds up the durations in heaps, which are not trusted. */
#ifndef RUNTIME_HARVEST_STORED_DURATIONS_H
#define RUNTIME_HARVEST_STORED_DURATIONS_H

#include "runtime/inside/fold/fold.h"
#include "runtime/model/proto.h"

struct counted_bucket {
    uint32_t bucket;
    uint64_t count;
};

/* All zeros is an empty one. */
struct duration_sum {
    ARRAY_OF(struct counted_bucket) buckets; /* ascending */
    uint64_t count;
    int128 sum;
    uint128 sum_of_squares;
    int64_t min;
    int64_t max;
};

/* Fails, having added what it could, on a broken reference. */
bool stored_durations_add(struct duration_sum *sum, const struct fold *fold,
                          const struct function_stats *stats);
/* Uses the sum up. NULL if it is empty. */
Stored__Durations *stored_durations_finish(struct obstack *memory, struct duration_sum *sum);

/* Both steps, for one heap. It clears `is_whole` on a broken reference. */
Stored__Durations *stored_durations_of(struct obstack *memory, const struct fold *fold,
                                       const struct function_stats *stats, bool *is_whole);

#endif
