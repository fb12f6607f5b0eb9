/* Reads the performance counters of a process, and of its threads, calls and segments. */
#ifndef RUNTIME_MODEL_MERGE_COUNTS_H
#define RUNTIME_MODEL_MERGE_COUNTS_H

#include "runtime/harvest/sources.h"
#include "runtime/inside/fold/fold.h"

/* Fills the source's `counting`, which the others need. */
void counts_reader_add_process(struct source *source);

/* `stored` has a raw count for each of the file's counters, summed over `parts` spans. */
void counts_reader_add_spans(const struct source *source, reading_array *readings,
                             const uint64_t *stored, uint64_t parts);

void counts_reader_add_segment(const struct source *source, const struct fold *fold,
                               const struct segment_stats *stored, reading_array *readings);

void counts_reader_add_function(const struct source *source, const struct fold *fold,
                                const struct named_function *named,
                                struct profile_function *function);

#endif
