/* What to count, and what was counted. These structures hold no pointers and have one layout
 * everywhere, so they can cross a pipe and be stored in a profile. */
#ifndef RUNTIME_INSIDE_JOURNAL_COUNTER_H
#define RUNTIME_INSIDE_JOURNAL_COUNTER_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    COUNTER_LIMIT = 16,
    COUNTER_NAME_BYTES = 104,
};

enum counter_modes {
    COUNTER_USER = 1,
    COUNTER_KERNEL = 2,
    COUNTER_BOTH_MODES = COUNTER_USER | COUNTER_KERNEL,
};

enum counter_source {
    COUNTER_SOURCE_NONE,
    COUNTER_SOURCE_RDPMC,
    COUNTER_SOURCE_PERF_EVENT,
    COUNTER_SOURCE_RUSAGE,
    COUNTER_SOURCE_CPU_CLOCK,
    COUNTER_SOURCE_TSC, /* CPU time in nanoseconds, which a reading turns into TSC ticks */
    COUNTER_SOURCE_FILE,
    COUNTER_SOURCE_COUNT,
};

/* Why there is no value. reading.c has the words. */
enum counter_reason {
    COUNTER_COUNTED,
    COUNTER_NO_PMU,
    COUNTER_NOT_ON_THIS_CPU,
    COUNTER_NO_EQUIVALENT,
    COUNTER_KERNEL_EVENT,
    COUNTER_OLD_KERNEL,
    COUNTER_NOT_PERMITTED,
    COUNTER_BLOCKED,
    COUNTER_NO_RESOURCES,
    COUNTER_NOT_SCHEDULED,
    COUNTER_NOT_STARTED,
    COUNTER_DESCRIPTOR_CLOSED,
    COUNTER_NO_TSC_RATE,
    COUNTER_UNSUPPORTED_IN_FILE,
    COUNTER_UNCOUNTED_IN_FILE,
    COUNTER_NO_SPAN,
    COUNTER_TOOK_TURNS,
    COUNTER_REASON_COUNT,
};

struct counter_spec {
    char name[COUNTER_NAME_BYTES]; /* as it was asked for */
    uint64_t config;               /* these three as in perf_event_attr */
    uint64_t config1;
    uint32_t type;
    uint8_t modes;          /* enum counter_modes */
    uint8_t refusal;        /* enum counter_reason, if it is known not to work */
    uint8_t is_approximate; /* the event only resembles what the name means */
    uint8_t reserved;
};

/* Whether it counts nanoseconds. */
static inline bool counter_spec_is_clock(const struct counter_spec *spec)
{
    return spec->type == PERF_TYPE_SOFTWARE &&
           (spec->config == PERF_COUNT_SW_TASK_CLOCK || spec->config == PERF_COUNT_SW_CPU_CLOCK);
}

/* Whether an event of this type needs a counter of a PMU. */
static inline bool counter_type_is_hardware(uint32_t type)
{
    return type != PERF_TYPE_SOFTWARE && type != PERF_TYPE_TRACEPOINT &&
           type != PERF_TYPE_BREAKPOINT;
}

struct counter_list {
    uint32_t count;
    uint32_t processor_kind; /* that the names were looked up for */
    struct counter_spec specs[COUNTER_LIMIT];
};

enum counter_marks {
    COUNTER_MARK_USER_ONLY = 1,    /* the kernel's share was asked for too, but is not permitted */
    COUNTER_MARK_BY_TICKS = 2,     /* user and kernel time were told apart at the timer tick */
    COUNTER_MARK_SOME_CORES = 4,   /* other kinds of core lack the event, so it is not scaled up */
    COUNTER_MARK_SOME_THREADS = 8, /* a process's total that lacks a thread, or the end of one */
    /* A thread's calls and segments have counts only if it ran throughout them. Files without this
     * have every count, to be scaled by the process's share of the time. */
    COUNTER_MARK_WHOLE_SPANS = 16,
};

/* All zeros is an empty sum. */
struct counter_value {
    uint64_t count; /* not scaled */
    uint64_t enabled_ns;
    uint64_t running_ns; /* less than enabled_ns when the counter was multiplexed */
    uint8_t source;      /* enum counter_source */
    uint8_t reason;      /* enum counter_reason; the numbers mean nothing unless it is 0 */
    uint8_t marks;       /* enum counter_marks */
    uint8_t reserved[5];
};

/* A sum with a part that was not counted is not counted. */
static inline void counter_value_add(struct counter_value *sum, const struct counter_value *part)
{
    sum->count += part->count;
    sum->enabled_ns += part->enabled_ns;
    sum->running_ns += part->running_ns;
    /* Nanoseconds cannot be added to the cycles of a thread that did get a hardware counter. */
    if (sum->source && part->source &&
        (sum->source == COUNTER_SOURCE_TSC) != (part->source == COUNTER_SOURCE_TSC))
        sum->reason = COUNTER_NO_RESOURCES;
    sum->source = sum->source ? sum->source : part->source;
    sum->reason = sum->reason ? sum->reason : part->reason;
    sum->marks |= part->marks;
}

static inline uint64_t counter_value_missed_ns(const struct counter_value *value)
{
    return value->enabled_ns - value->running_ns;
}

/* Rises with the count, and also while the event waits for its turn. So a span that begins at or
 * after the stamp of the latest wait was counted throughout, and its stamps differ by its count. */
static inline uint64_t counter_value_stamp(const struct counter_value *value)
{
    return value->count + counter_value_missed_ns(value);
}

/* What happened between two readings of one counter. */
static inline struct counter_value counter_value_between(const struct counter_value *earlier,
                                                         const struct counter_value *later)
{
    struct counter_value span = *later;
    span.count -= earlier->count;
    span.enabled_ns -= earlier->enabled_ns;
    span.running_ns -= earlier->running_ns;
    span.reason = earlier->reason ? earlier->reason : later->reason;
    return span;
}

#endif
