/* The slow path of points: a full chunk, values in memory, and returns that come after a tail jump.
 */
#ifndef RUNTIME_INSIDE_RECORD_POINTS_H
#define RUNTIME_INSIDE_RECORD_POINTS_H

#include "runtime/inside/journal/stub_abi.h"
#include "runtime/inside/record/slow_path.h"

enum {
    AWAITED_LIMIT = 16
};

struct lane;

/* The points that are hit when control is back at their stack address, the innermost last. */
struct awaited_points {
    uint32_t count;
    struct point_record points[AWAITED_LIMIT];
};

/* `ticks` is when the stub gave up. */
void points_enter(struct lane *lane, struct stub_call *call, uint32_t site, uint32_t stack,
                  uint64_t ticks);

/* A call at `stack` has ended at `ticks`, or without a `result` has gone where it cannot be seen.
 */
void points_leave(struct lane *lane, uint32_t stack, uint64_t ticks, const uint64_t *result);

/* Keeps the time since `ticks` out of the segments that this thread is in. */
void points_add_pause(struct lane *lane, uint64_t ticks);

/* The watch, or a lower one if a point awaits a return. */
uint32_t points_watch(const struct lane *lane, uint32_t watch);

#endif
