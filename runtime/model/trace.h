/* The calls that PROBE_TRACE kept. They are read from the files again on each pass, in bounded
 * memory. A thread's calls come in the order in which they ended, so callees precede callers. */
#ifndef RUNTIME_MODEL_TRACE_H
#define RUNTIME_MODEL_TRACE_H

#include "runtime/model/slow_call.h"

struct profile;

struct traced_thread {
    int32_t pid;
    int32_t tid;
    const char *command;
    const char *name;
};

enum traced_end {
    TRACED_RETURNED,
    TRACED_UNWOUND, /* by an exception, longjmp or fiber switch */
    TRACED_UNFINISHED,
};

struct traced_call {
    const struct profile_function *function;
    /* On the CLOCK_MONOTONIC_RAW of the run's first process, so they include the probes' time. */
    uint64_t start_ns;
    uint64_t end_ns;
    double ns; /* its duration as the statistics have it, without that time */
    enum traced_end end;
    uint32_t value_count;
    const struct call_value *values;
};

struct trace_visitor {
    const struct profile_function *only; /* or NULL for every function */
    /* What it is given is valid during the call. */
    void (*take)(void *context, const struct traced_thread *thread, const struct traced_call *calls,
                 uint32_t count);
    void *context;
};

enum trace_extent {
    TRACE_NONE,
    TRACE_PART, /* a flight recorder's, or some of the runs have none */
    TRACE_WHOLE,
};

enum trace_extent trace_extent_of(const struct profile *profile);

/* Shows a progress bar on standard error, if that is a terminal and it takes a while.
 * Returns NULL, or a message to free. */
char *trace_visit(const struct profile *profile, const struct trace_visitor *visitor);

#endif
