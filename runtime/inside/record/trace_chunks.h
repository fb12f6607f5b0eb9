/* Gives a lane's trace its room in the store: ever more chunks, or the same few again and again. */
#ifndef RUNTIME_INSIDE_RECORD_TRACE_CHUNKS_H
#define RUNTIME_INSIDE_RECORD_TRACE_CHUNKS_H

#include "runtime/inside/fold/trace_writer.h"
#include "runtime/inside/journal/format.h"

enum {
    LEAST_RECORDER_CHUNKS = 8
};

struct lane;

struct trace_chunks {
    struct trace_writer writer;
    const struct lane *lane;
    uint64_t sequence;
    uint32_t size; /* of the latest chunk */
    uint32_t recorder_chunk_count;
    struct trace_chunk **recorder_chunks;
};

/* Returns the writer, or NULL if there is to be no trace. */
struct trace_writer *trace_chunks_begin(struct lane *lane);

#endif
