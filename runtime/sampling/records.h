/* The records that the kernel writes for the attributes that sampler.c gives it. */
#ifndef RUNTIME_SAMPLING_RECORDS_H
#define RUNTIME_SAMPLING_RECORDS_H

#include "runtime/sampling/sampler.h"

/* With a frequency there is PERF_SAMPLE_PERIOD too. */
#define RECORD_SAMPLE_TYPE (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_USER)

uint64_t record_time(const struct perf_event_header *header);

/* Adds it to the sampler's results. */
void record_take(struct sampler *sampler, const struct perf_event_header *header);

#endif
