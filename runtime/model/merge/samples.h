/* Adds the samples of `probe sample` to a profile. */
#ifndef RUNTIME_MODEL_MERGE_SAMPLES_H
#define RUNTIME_MODEL_MERGE_SAMPLES_H

#include "runtime/model/merge/state.h"

/* For every program, sampled or not. It leaves a refusal in the builder if the recording does not
 * go with those before it. */
void merge_sampling(const struct merge *merge);
void merge_samples(const struct merge *merge, const Stored__Thread *thread);

/* Sorts the lines. */
void sampling_settle(struct profile_sampling *sampling);

#endif
