/* Where a profile's traces are. trace.c comes back for them. */
#ifndef RUNTIME_MODEL_TRACE_SOURCES_H
#define RUNTIME_MODEL_TRACE_SOURCES_H

#include "runtime/model/call_values.h"
#include "runtime/model/recording.h"
#include "runtime/model/run_clock.h"
#include "runtime/model/trace.h"

struct traced_function {
    uint32_t id;
    const struct profile_function *function;
    struct value_names names;
};

/* Its descriptor is -1 unless it is kept open. */
struct traced_file {
    char *path;
    struct trace_file file;
};

/* One thread's. */
struct trace_source {
    uint32_t file;
    ARRAY_OF(Stored__TraceChunk) chunks;
    ARRAY_OF(struct traced_function) functions;
    char *thread_name;
    struct traced_thread thread;
    struct tick_clock clock;
    uint64_t reset_at;
};

struct trace_sources {
    ARRAY_OF(struct traced_file) files;
    ARRAY_OF(struct trace_source) all;
    uint64_t bytes;
    bool is_partial;
};

void trace_sources_free(struct trace_sources *sources);

#endif
