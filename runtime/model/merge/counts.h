/* Adds the performance counters of a process, and of its threads, calls and segments. */
#ifndef RUNTIME_MODEL_MERGE_COUNTS_H
#define RUNTIME_MODEL_MERGE_COUNTS_H

#include "runtime/model/merge/state.h"

/* Fills the merge's `counting`, which the others need. */
void merge_process_counts(struct merge *merge, const Stored__Process *process);

void merge_call_counts(const struct merge *merge, const Stored__SlowCall *call,
                       reading_array *readings);
void merge_segment_counts(const struct merge *merge, const Stored__Segment *segment,
                          reading_array *readings);
void merge_function_counts(const struct merge *merge, const Stored__Named *named,
                           struct profile_function *function);

#endif
