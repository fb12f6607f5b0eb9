/* Turns the durations in a heap, which is not trusted, into a distribution. */
#ifndef RUNTIME_PROFILE_STORED_DURATIONS_H
#define RUNTIME_PROFILE_STORED_DURATIONS_H

#include "runtime/profile/distribution.h"
#include "runtime/recording/fold.h"

/* `per_tick` is what a tick stands for. Fails, having added what it could, on a broken reference.
 */
bool stored_durations_add(const struct fold *fold, const struct function_stats *stats,
                          double per_tick, struct distribution *durations);

#endif
