/* Copies all that one thread changes in place, as of one moment, while it may be running. */
#ifndef RUNTIME_HARVEST_RECORDER_COPY_H
#define RUNTIME_HARVEST_RECORDER_COPY_H

#include "runtime/harvest/journal_file.h"
#include "runtime/inside/fold/fold.h"
#include "runtime/support/array.h"

struct chunk_place {
    uint64_t offset;
    uint64_t sequence;
    uint32_t used;
    int32_t tid;
};

struct stored_chunk {
    uint64_t offset;
    struct point_chunk *chunk;
};

typedef ARRAY_OF(struct chunk_place) chunk_place_array;
typedef ARRAY_OF(struct stored_chunk) stored_chunk_array;

struct recorder_copy {
    struct recorder_block recorder;
    struct fold fold; /* its heap, which is not to be trusted */
    stored_chunk_array point_chunks;
    chunk_place_array trace_chunks; /* oldest first */
    bool is_steady;                 /* the thread changed nothing meanwhile */
};

/* `copy` is zeroed or freed, and must be freed even after a failure. */
bool recorder_copy_take(struct journal_file *file, uint64_t offset, struct recorder_copy *copy);
void recorder_copy_free(struct recorder_copy *copy);

#endif
