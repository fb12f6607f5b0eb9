#include "runtime/harvest/stored_heap.h"

#include <unistd.h>

static bool transfer(struct journal_file *file, const struct recorder_block *recorder,
                     uint64_t start, char *data, uint32_t size, bool is_writing)
{
    const uint64_t end = start + size;
    if (end > recorder->fold.heap_used || end > heap_extent_start(HEAP_EXTENTS))
        return false;
    for (uint32_t i = 0; start < end; i++) {
        const uint64_t stop = end < heap_extent_start(i + 1) ? end : heap_extent_start(i + 1);
        if (start >= stop)
            continue;
        const uint64_t offset = recorder->extents[i] + start - heap_extent_start(i);
        const size_t length = stop - start;
        if (is_writing ? pwrite(file->descriptor, data, length, (off_t)offset) != (ssize_t)length
                       : !journal_file_read(file, offset, data, length))
            return false;
        data += length;
        start = stop;
    }
    return true;
}

bool stored_heap_read(struct journal_file *file, const struct recorder_block *recorder,
                      heap_ref ref, void *data, uint32_t size)
{
    return transfer(file, recorder, ref, data, size, false);
}

bool stored_heap_write(struct journal_file *file, const struct recorder_block *recorder,
                       heap_ref ref, void *data, uint32_t size)
{
    return transfer(file, recorder, ref, data, size, true);
}
