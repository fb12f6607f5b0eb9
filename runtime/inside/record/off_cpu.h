/* Measures the time for which a thread was not running.
 *
 * Only a long gap between two events of named functions can hold a context switch, and stubs take
 * the slow path after such a gap. The clocks are read only if there was a switch. At first that is
 * asked of getrusage(). A thread that keeps asking in vain gets a perf event, whose page tells it
 * without a system call. */
#ifndef RUNTIME_INSIDE_RECORD_OFF_CPU_H
#define RUNTIME_INSIDE_RECORD_OFF_CPU_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

struct off_cpu {
    struct perf_event_mmap_page *page;
    uint64_t switches; /* changes with each one */
    uint32_t calls_in_vain;
    bool has_begun;
    int64_t total_ns; /* the wall clock less the thread's CPU clock */
};

/* The nanoseconds since the last call, of which there cannot be more than `gap_ticks` hold.
 * As much as `skipped_ticks` hold is left out first. */
int64_t off_cpu_measure(struct off_cpu *off_cpu, uint64_t gap_ticks, uint64_t skipped_ticks);
void off_cpu_stop(struct off_cpu *off_cpu);

#endif
