#include "runtime/model/recording.h"

#include "runtime/inside/journal/trace_format.h"

#include <string.h>

enum chunk_outcome trace_file_load(const struct trace_file *file, const Stored__TraceChunk *chunk,
                                   uint8_t *calls)
{
    if (chunk->size > LARGEST_TRACE_CHUNK || (!chunk->offset && chunk->calls.len != chunk->size))
        return CHUNK_FAILED;
    if (!chunk->offset && chunk->size)
        memcpy(calls, chunk->calls.data, chunk->size);
    return chunk->offset ? file->load(file->descriptor, chunk, calls) : CHUNK_LOADED;
}
