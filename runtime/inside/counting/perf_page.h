/* Reads a perf event from its mapped page, with no system call. Only the counted thread may. */
#ifndef RUNTIME_INSIDE_COUNTING_PERF_PAGE_H
#define RUNTIME_INSIDE_COUNTING_PERF_PAGE_H

#include "runtime/inside/journal/counter.h"
#include "runtime/inside/system/syscall.h"

#include <linux/perf_event.h>

/* The two instructions are parameters, so that a test can play the processor. */
struct perf_page_hardware {
    uint64_t (*read_counter)(uint32_t counter);
    uint64_t (*read_clock)(void);
};

static inline uint64_t perf_page_ns_since_update(const volatile struct perf_event_mmap_page *page,
                                                 uint64_t ticks)
{
    const unsigned __int128 product = (unsigned __int128)ticks * page->time_mult;
    return page->time_offset + (uint64_t)(product >> (page->time_shift & 63));
}

/* Sets the count and the two times. Returns whether the event is on a hardware counter now. */
static inline bool perf_page_read(const volatile struct perf_event_mmap_page *page,
                                  struct perf_page_hardware hardware, struct counter_value *value)
{
    for (;;) {
        /* The kernel writes the page while this thread is interrupted, as a signal handler would.
         */
        const uint32_t sequence = page->lock;
        signal_fence();
        const uint32_t index = page->cap_user_rdpmc ? page->index : 0;
        const uint64_t since =
            page->cap_user_time ? perf_page_ns_since_update(page, hardware.read_clock()) : 0;
        value->enabled_ns = page->time_enabled + since;
        value->running_ns = page->time_running + (index ? since : 0);
        value->count = (uint64_t)page->offset;
        if (index) {
            /* The register is narrower than 64 bits, and counts up from a negative number. */
            const uint32_t unused_bits = (64U - page->pmc_width) & 63;
            value->count += (uint64_t)((int64_t)(hardware.read_counter(index - 1) << unused_bits) >>
                                       unused_bits);
        }
        signal_fence();
        if (page->lock == sequence)
            return index != 0;
    }
}

/* For any thread. Fails while the event is on a counter, whose register is out of reach. */
static inline bool perf_page_read_at_rest(const volatile struct perf_event_mmap_page *page,
                                          struct counter_value *value)
{
    const uint32_t sequence = page->lock;
    arch_order_loads(); /* the kernel may be writing on another processor */
    const bool is_at_rest = !page->index;
    value->count = (uint64_t)page->offset;
    value->enabled_ns = page->time_enabled;
    value->running_ns = page->time_running;
    arch_order_loads();
    return is_at_rest && sequence % 2 == 0 && page->lock == sequence;
}

#endif
