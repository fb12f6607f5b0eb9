#include "runtime/inside/record/trace_chunks.h"

#include "runtime/inside/record/lane.h"
#include "runtime/inside/record/store.h"
#include "runtime/inside/system/system.h"

#include <sys/mman.h>

enum {
    FIRST_CHUNK_BYTES = 16 * 1024
};

/* Such a chunk is unmapped when it is full, so that a long trace does not use up address space. */
static bool is_mapped_apart(const struct trace_chunks *chunks, uint32_t size)
{
    return size == LARGEST_TRACE_CHUNK && !chunks->recorder_chunks && !chunks->lane->is_in_crowd;
}

static void release(const struct trace_chunks *chunks, struct trace_chunk *chunk, uint32_t size)
{
    if (is_mapped_apart(chunks, size))
        system_unmap(chunk, size);
    else
        SYSTEM_CALL(SYS_madvise, chunk, size, MADV_DONTNEED);
}

static struct trace_chunk *add_chunk(struct trace_chunks *chunks, uint32_t size)
{
    const uint64_t offset = store_allocate(size);
    struct trace_chunk *chunk = !offset ? NULL
                                : is_mapped_apart(chunks, size)
                                    ? store_map_apart(offset, size, NULL)
                                    : store_map(offset, size);
    if (!chunk)
        return NULL;
    /* Reading ahead gets the pages in batches, and so at less cost. */
    if (size == LARGEST_TRACE_CHUNK && !chunks->lane->is_in_crowd)
        SYSTEM_CALL(SYS_madvise, chunk, size, MADV_SEQUENTIAL);
    if (!store_claim(chunk, size)) {
        release(chunks, chunk, size);
        return NULL;
    }
    store_link(&chunks->lane->recorder->trace, &chunk->next, offset);
    return chunk;
}

static struct trace_chunk *append(struct trace_chunks *chunks)
{
    const uint32_t size = !chunks->size                        ? FIRST_CHUNK_BYTES
                          : chunks->size < LARGEST_TRACE_CHUNK ? 2 * chunks->size
                                                               : chunks->size;
    struct trace_chunk *chunk = add_chunk(chunks, size);
    if (chunk && chunks->size)
        release(chunks, chunks->writer.chunk, chunks->size);
    chunks->size = chunk ? size : chunks->size;
    return chunk;
}

static struct trace_chunk *reuse_oldest(struct trace_chunks *chunks)
{
    struct trace_chunk **slot =
        &chunks->recorder_chunks[chunks->sequence % chunks->recorder_chunk_count];
    if (!*slot && !store_has_failed())
        *slot = add_chunk(chunks, chunks->size);
    return *slot;
}

static uint32_t next_chunk(struct trace_writer *writer)
{
    struct trace_chunks *chunks = (struct trace_chunks *)writer;
    const bool may_call_system = !store_has_failed();
    const uint64_t mask = may_call_system ? system_block_signals() : 0;
    struct trace_chunk *chunk = chunks->recorder_chunks ? reuse_oldest(chunks)
                                : may_call_system       ? append(chunks)
                                                        : NULL;
    if (chunk) {
        /* A reader checks that the sequence is the same after it has copied the chunk. */
        __atomic_store_n(&chunk->sequence, 0, __ATOMIC_SEQ_CST);
        arch_order_stores();
        chunk->used = 0;
        chunk->tid = chunks->lane->fold.tid;
        __atomic_store_n(&chunk->sequence, ++chunks->sequence, __ATOMIC_RELEASE);
        writer->chunk = chunk;
    } else {
        store_header()->is_trace_cut = true;
    }
    if (may_call_system)
        system_restore_signals(mask);
    return chunk ? chunks->size : 0;
}

struct trace_writer *trace_chunks_begin(struct lane *lane)
{
    const struct recording_settings *settings = &store_header()->settings;
    struct trace_chunks *chunks = &lane->trace;
    *chunks = (struct trace_chunks){.writer = {.next_chunk = next_chunk}, .lane = lane};
    if (settings->trace_mode != TRACE_MODE_LAST)
        return settings->trace_mode == TRACE_MODE_ALL ? &chunks->writer : NULL;
    const uint64_t part = round_up(settings->trace_bytes / (LEAST_RECORDER_CHUNKS + 1), PAGE_BYTES);
    chunks->size = (uint32_t)(part < LARGEST_TRACE_CHUNK ? part : LARGEST_TRACE_CHUNK);
    chunks->recorder_chunk_count = (uint32_t)(settings->trace_bytes / chunks->size);
    chunks->recorder_chunks = lane_map_private(chunks->recorder_chunk_count * sizeof(void *));
    return chunks->recorder_chunks ? &chunks->writer : NULL;
}
