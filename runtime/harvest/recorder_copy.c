#include "runtime/harvest/recorder_copy.h"

#include "runtime/harvest/block_list.h"
#include "runtime/harvest/stored_heap.h"

#include <string.h>

enum {
    COPY_ATTEMPTS = 3
};

static bool copy_heap(struct journal_file *file, struct recorder_copy *copy)
{
    const uint32_t size = copy->recorder.fold.heap_used;
    if (size > heap_extent_start(HEAP_EXTENTS) || size > file->length + (UINT64_C(1) << 26))
        return journal_file_damaged(file, "a thread's statistics have an impossible size");
    copy->fold = (struct fold){.heap = xrealloc(copy->fold.heap, size + 1),
                               .state = &copy->recorder.fold,
                               .heap_size = size};
    return stored_heap_read(file, &copy->recorder, 0, copy->fold.heap, size);
}

static void forget_point_chunks(struct recorder_copy *copy)
{
    ARRAY_EACH (stored, copy->point_chunks)
        free(stored->chunk);
    copy->point_chunks.count = 0;
}

static bool copy_point_chunks(struct journal_file *file, struct recorder_copy *copy)
{
    offset_array offsets = {0};
    forget_point_chunks(copy);
    block_list_read(file, copy->recorder.point_chunks, &offsets);
    for (uint32_t i = 0; i < offsets.count && !file->problem; i++) {
        struct point_chunk *chunk = xmalloc(sizeof *chunk);
        ARRAY_PUSH(copy->point_chunks, (struct stored_chunk){offsets.items[i], chunk});
        journal_file_read(file, offsets.items[i], chunk, sizeof *chunk);
    }
    free(offsets.items);
    return !file->problem;
}

static int compare_sequences(const void *left, const void *right)
{
    return COMPARE(((const struct chunk_place *)left)->sequence,
                   ((const struct chunk_place *)right)->sequence);
}

static bool find_trace_chunks(struct journal_file *file, struct recorder_copy *copy)
{
    struct trace_chunk chunk = {0};
    copy->trace_chunks.count = 0;
    /* A later chunk lies further into the file, so this ends. */
    for (uint64_t offset = copy->recorder.trace, limit = UINT64_MAX; offset;
         limit = offset, offset = chunk.next) {
        if (offset >= limit || !journal_file_read(file, offset, &chunk, sizeof chunk) ||
            chunk.used > LARGEST_TRACE_CHUNK - sizeof chunk)
            return journal_file_damaged(file, "a thread's trace is broken");
        ARRAY_PUSH(copy->trace_chunks,
                   (struct chunk_place){offset, chunk.sequence, chunk.used, chunk.tid});
    }
    ARRAY_SORT(copy->trace_chunks, compare_sequences);
    return true;
}

bool recorder_copy_take(struct journal_file *file, uint64_t offset, struct recorder_copy *copy)
{
    uint64_t sequence = 0;
    for (int attempt = 0; attempt < COPY_ATTEMPTS && !copy->is_steady; attempt++) {
        if (!journal_file_read(file, offset, &copy->recorder, sizeof copy->recorder) ||
            !copy_heap(file, copy) || !copy_point_chunks(file, copy) ||
            !find_trace_chunks(file, copy) ||
            !journal_file_read(file, offset + offsetof(struct recorder_block, sequence), &sequence,
                               sizeof sequence))
            return false;
        copy->is_steady = sequence == copy->recorder.sequence && sequence % 2 == 0;
    }
    /* What was waiting may be in the heap by now, and must not count twice. */
    if (sequence != copy->recorder.sequence) {
        memset(copy->recorder.ring, 0, sizeof copy->recorder.ring);
        ARRAY_EACH (stored, copy->point_chunks)
            memset(stored->chunk->records, 0, sizeof stored->chunk->records);
    }
    return true;
}

void recorder_copy_free(struct recorder_copy *copy)
{
    forget_point_chunks(copy);
    free(copy->point_chunks.items);
    free(copy->trace_chunks.items);
    free(copy->fold.heap);
    copy->point_chunks = (stored_chunk_array){0};
    copy->trace_chunks = (chunk_place_array){0};
    copy->fold.heap = NULL;
    copy->is_steady = false;
}
