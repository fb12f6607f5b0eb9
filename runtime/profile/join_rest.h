/* Joins what a joiner's queues still hold. The stored heap is never trusted enough to join into,
 * so a fresh one takes over its open transactions. */
#ifndef RUNTIME_PROFILE_JOIN_REST_H
#define RUNTIME_PROFILE_JOIN_REST_H

#include "runtime/profile/probe_file.h"
#include "runtime/recording/fold.h"
#include "runtime/support/array.h"

struct stored_chunks {
    ARRAY_OF(struct point_chunk *) all;
};

/* Replaces what `chunks` holds with the chunks that have records to join. */
bool join_rest_read(struct probe_file *file, const struct recorder_block *recorder,
                    struct stored_chunks *chunks);
void join_rest(const struct profile_header *header, const struct fold *stored,
               struct stored_chunks *chunks, struct fold *rest);
void join_rest_free(struct stored_chunks *chunks);

#endif
