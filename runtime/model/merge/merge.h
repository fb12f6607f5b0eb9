/* Adds a recording to a profile. */
#ifndef RUNTIME_MODEL_MERGE_MERGE_H
#define RUNTIME_MODEL_MERGE_MERGE_H

#include "runtime/model/merge/builder.h"
#include "runtime/model/run_clock.h"

/* The sink frees itself at its end. With a `start`, times count from that of the run. */
struct recording_sink *merge_begin(struct profile_builder *builder, const struct file_start *start);

#endif
