/* A recording as a stream of the messages in recording.proto. It comes from a journal or from an
 * archive, and goes into a profile or into an archive. A sink trusts no number in it. */
#ifndef RUNTIME_MODEL_RECORDING_H
#define RUNTIME_MODEL_RECORDING_H

#include "runtime/inside/journal/catalog.h"
#include "runtime/model/recording.pb-c.h"

enum {
    NO_RANK = -1,
    SIXTEENTHS = 16,
    LONGEST_TICK_NS = 1000,
    TREE_NO_PARENT = 0,
    TREE_UNKEPT_PARENT = 1,
};

enum chunk_outcome {
    CHUNK_LOADED,
    CHUNK_OVERWRITTEN, /* by a flight recorder */
    CHUNK_FAILED,
};

/* Where the chunks of a recording's traces are. */
struct trace_file {
    int descriptor;
    bool may_be_replaced; /* so that it cannot be opened again by its name */
    /* `calls` has room for LARGEST_TRACE_CHUNK bytes. */
    enum chunk_outcome (*load)(int descriptor, const Stored__TraceChunk *chunk, uint8_t *calls);
};

/* A message is valid during its call, and the program and catalogs up to `end`, whose call
 * ends every stream. Each function gets the sink itself, which is the first member of its own
 * state. */
struct recording_sink {
    bool wants_tree;
    bool is_watching; /* it follows the processes itself, and needs no fates and no stacks */
    void (*program)(struct recording_sink *, const Stored__Program *, const struct trace_file *);
    /* Its `next` is the number of the catalog before it. */
    void (*catalog)(struct recording_sink *, const struct catalog *);
    /* If not, its threads and the catalogs that only it needs may be left out. NULL wants all. */
    bool (*wants_process)(struct recording_sink *, const Stored__Process *);
    void (*process)(struct recording_sink *, const Stored__Process *);
    /* Gets a thread's trace first, to stay ahead of a flight recorder, and may change it. Or NULL.
     */
    void (*trace)(struct recording_sink *, Stored__Thread *);
    void (*thread)(struct recording_sink *, const Stored__Thread *);
    void (*end)(struct recording_sink *);
};

/* What can be told of a recording without reading it. */
struct recording_summary {
    char host[72];
    uint64_t started_ns; /* on that host's CLOCK_MONOTONIC_RAW */
    uint64_t wall_ns;
    uint64_t reset_at;
    uint32_t reports; /* those that a running program asks for */
    bool has_cycle_clock;
    bool is_archive;
};

enum chunk_outcome trace_file_load(const struct trace_file *file, const Stored__TraceChunk *chunk,
                                   uint8_t *calls);

#endif
