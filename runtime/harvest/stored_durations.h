/* Turns the durations in a heap, which is not trusted, into a distribution. */
#ifndef RUNTIME_HARVEST_STORED_DURATIONS_H
#define RUNTIME_HARVEST_STORED_DURATIONS_H

#include "runtime/inside/fold/fold.h"
#include "runtime/model/distribution.h"

/* `per_tick` is what a tick stands for. Fails, having added what it could, on a broken reference.
 */
bool stored_durations_add(const struct fold *fold, const struct function_stats *stats,
                          double per_tick, struct distribution *durations);

#endif
