/* Samples the programs that the caller's children execute, and all that those start.
 *
 * The kernel writes into a buffer for each CPU, and a thread of the caller empties them. Nothing
 * runs in the programs, and no signal reaches them. */
#ifndef RUNTIME_SAMPLING_SAMPLER_H
#define RUNTIME_SAMPLING_SAMPLER_H

#include "runtime/inside/journal/counter.h"
#include "runtime/sampling/tally.h"

#include <pthread.h>

struct sampling {
    struct counter_spec event;
    uint64_t period;    /* events between samples, or 0 */
    uint64_t frequency; /* else samples a second, for which the kernel keeps changing the period */
};

struct sampler_buffer {
    int descriptor;
    struct perf_event_mmap_page *page;
};

struct sampler {
    struct sampling sampling; /* its modes become those that are permitted */
    struct tally tally;
    uint64_t lost;      /* samples and other records for which a buffer had no room */
    uint64_t throttles; /* times that the kernel found the rate too high, and left a gap */
    uint32_t missing_cpus;

    ARRAY_OF(struct sampler_buffer) buffers;
    ARRAY_OF(struct perf_event_header *) pending; /* read, but perhaps not yet in order */
    int stop;
    pthread_t thread;
};

/* Returns why it cannot, or COUNTER_COUNTED. */
enum counter_reason sampler_start(struct sampler *sampler, const struct sampling *sampling);

/* Completes the results. The caller frees the tally. */
void sampler_stop(struct sampler *sampler);

#endif
