/* Finds out where untimed calls spend their time, by sampling the instruction pointer.
 *
 * A timed call's self time includes the untimed calls that it makes. Timing a few of those cannot
 * tell them apart well: reading the clock disturbs a call of a few nanoseconds by more than it
 * lasts. So a thread with many untimed calls gets a cpu-clock perf event, which needs no signal and
 * no descriptor. Each sample moves one period of self time to the function that it found running,
 * or takes it out if that was a stub. */
#ifndef RUNTIME_INSIDE_RECORD_CPU_SAMPLES_H
#define RUNTIME_INSIDE_RECORD_CPU_SAMPLES_H

#include "runtime/inside/record/ring.h"

#include <linux/perf_event.h>

struct cpu_samples {
    struct perf_event_mmap_page *page; /* NULL unless it is running */
    uint64_t cpu_ns;                   /* the thread's, when they were last folded */
    bool is_tried;
};

/* For the calling thread. It may well be forbidden, and then nothing happens. */
void cpu_samples_start(struct cpu_samples *samples);
void cpu_samples_stop(struct cpu_samples *samples);

static inline bool cpu_samples_are_waiting(const struct cpu_samples *samples)
{
    return samples->page && samples->page->data_head != samples->page->data_tail;
}

/* Folds the samples, each after the records that came before it. */
void cpu_samples_fold(struct cpu_samples *samples, struct fold *fold,
                      struct ring_contents *contents);

#endif
