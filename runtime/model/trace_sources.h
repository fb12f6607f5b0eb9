/* Notes, while a profile is read, where its trace is. trace.c comes back for it. */
#ifndef RUNTIME_MODEL_TRACE_SOURCES_H
#define RUNTIME_MODEL_TRACE_SOURCES_H

#include "runtime/harvest/recorder_copy.h"
#include "runtime/inside/fold/trace_writer.h"
#include "runtime/model/call_values.h"
#include "runtime/model/trace.h"

struct traced_function {
    uint32_t id;
    const struct profile_function *function;
    struct value_names names;
};

/* One recorder's. */
struct trace_source {
    struct trace_writer writer; /* for what its ring still held, and its open calls */
    ARRAY_OF(struct trace_chunk *) last_chunks;
    chunk_place_array chunks;
    ARRAY_OF(struct traced_function) functions;
    char *path;
    char *thread_name;
    struct traced_thread thread;
    struct clock_sample started;
    uint64_t reset_at;
    double ns_per_tick;
};

struct trace_sources {
    ARRAY_OF(struct trace_source *) all;
    uint64_t bytes;
    bool is_partial;
};

/* NULL if the file has no trace. */
struct trace_source *trace_sources_add(const struct source *source,
                                       const struct recorder_copy *copy);
void trace_source_add_function(struct trace_source *trace, const struct source *source,
                               uint32_t id);
void trace_sources_free(struct trace_sources *sources);

#endif
