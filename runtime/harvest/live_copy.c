/* What changes in place is copied first, a thread at a time. Everything else is complete before it
 * is linked, so copying it afterwards leaves no reference without its block. */
#include "runtime/harvest/block_list.h"
#include "runtime/harvest/census.h"
#include "runtime/harvest/live_file.h"
#include "runtime/harvest/recorder_copy.h"
#include "runtime/harvest/stored_heap.h"
#include "runtime/inside/system/syscall.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

struct stretch {
    uint64_t start;
    uint64_t end;
};

struct copying {
    struct probe_file *file;
    struct probe_file copy;
    ARRAY_OF(struct stretch) done;
    _Alignas(16) char buffer[LARGEST_TRACE_CHUNK];
};

static void mark_done(struct copying *copying, uint64_t offset, uint64_t size)
{
    ARRAY_PUSH(copying->done, (struct stretch){offset, offset + round_up(size, PAGE_BYTES)});
}

static void put(struct copying *copying, uint64_t offset, const void *data, size_t size)
{
    probe_file_write(&copying->copy, offset, data, size);
    mark_done(copying, offset, size);
}

static void copy_block(struct copying *copying, uint64_t offset, size_t size)
{
    if (probe_file_read(copying->file, offset, copying->buffer, size))
        put(copying, offset, copying->buffer, size);
}

/* Oldest first, to stay ahead of a flight recorder. A chunk that it reaches first is left empty. */
static void copy_trace(struct copying *copying, const chunk_place_array *places)
{
    struct trace_chunk *chunk = (struct trace_chunk *)copying->buffer;
    ARRAY_EACH (place, *places) {
        const bool is_kept = trace_chunk_read(copying->file, place, chunk);
        chunk->sequence = is_kept ? place->sequence : 0;
        chunk->used = is_kept ? place->used : 0;
        put(copying, place->offset, chunk, sizeof *chunk + chunk->used);
    }
}

static void copy_recorder(struct copying *copying, uint64_t offset)
{
    static struct recorder_copy taken;
    struct recorder_block *recorder = &taken.recorder;
    if (recorder_copy_take(copying->file, offset, &taken)) {
        copy_trace(copying, &taken.trace_chunks);
        recorder->sequence |= !taken.is_steady;
        put(copying, offset, recorder, sizeof *recorder);
        if (!stored_heap_write(&copying->copy, recorder, 0, taken.fold.heap, taken.fold.heap_size))
            probe_file_fail(&copying->copy, errno);
        for (uint32_t i = 0; i < HEAP_EXTENTS && recorder->extents[i]; i++)
            mark_done(copying, recorder->extents[i], heap_extent_size(i));
        for (uint32_t i = 0; i < COUNTER_BANKS; i++)
            if (recorder->banks[i])
                copy_block(copying, recorder->banks[i], sizeof(struct counter_bank));
        ARRAY_EACH (chunk, taken.point_chunks)
            put(copying, chunk->offset, chunk->chunk, sizeof *chunk->chunk);
    }
    recorder_copy_free(&taken);
}

static void copy_processes(struct copying *copying)
{
    struct census census = census_take(copying->file);
    offset_array recorders = {0};
    ARRAY_EACH (entry, census.processes) {
        entry->block.fate = entry->fate;
        put(copying, entry->offset, &entry->block, sizeof entry->block);
        block_list_read(copying->file, entry->block.recorders, &recorders);
    }
    ARRAY_EACH (offset, recorders)
        copy_recorder(copying, *offset);
    free(recorders.items);
    free(census.processes.items);
}

static int compare_stretches(const void *left, const void *right)
{
    return COMPARE(((const struct stretch *)left)->start, ((const struct stretch *)right)->start);
}

static void copy_stretch(struct copying *copying, uint64_t start, uint64_t end)
{
    while (start < end && !copying->file->problem && !copying->copy.problem) {
        const off_t data = lseek(copying->file->descriptor, (off_t)start, SEEK_DATA);
        if (data < 0 || (uint64_t)data >= end)
            return;
        const uint64_t hole = (uint64_t)lseek(copying->file->descriptor, data, SEEK_HOLE);
        const uint64_t left = (hole < end ? hole : end) - (uint64_t)data;
        const size_t size = left < sizeof copying->buffer ? left : sizeof copying->buffer;
        if (probe_file_read(copying->file, (uint64_t)data, copying->buffer, size))
            probe_file_write(&copying->copy, (uint64_t)data, copying->buffer, size);
        start = (uint64_t)data + size;
    }
}

/* A heap that has been added meanwhile is no part of the copy, where nothing would wipe its stacks.
 * It is linked before it is used, so one that is missed here was empty when it was copied. */
static void clear_later_heaps(struct copying *copying, uint64_t used)
{
    static struct recorder_block recorder;
    offset_array recorders = {0};
    struct probe_file *file = copying->file;
    probe_file_read(file, offsetof(struct profile_header, processes), &file->header.processes,
                    sizeof file->header.processes);
    block_list_read_recorders(file, &recorders);
    memset(copying->buffer, 0, sizeof copying->buffer);
    ARRAY_EACH (offset, recorders) {
        if (!probe_file_read(file, *offset, &recorder, offsetof(struct recorder_block, banks)))
            break;
        for (uint32_t i = 0; i < HEAP_EXTENTS && recorder.extents[i]; i++) {
            const struct stretch heap = {recorder.extents[i],
                                         recorder.extents[i] + heap_extent_size(i)};
            if (heap.start >= used || bsearch(&heap, copying->done.items, copying->done.count,
                                              sizeof heap, compare_stretches))
                continue;
            for (uint64_t at = heap.start; at < heap.end; at += PAGE_BYTES)
                probe_file_write(&copying->copy, at, copying->buffer, PAGE_BYTES);
        }
    }
    free(recorders.items);
}

static void copy_rest(struct copying *copying)
{
    struct profile_header header = copying->file->header;
    if (!probe_file_read(copying->file, offsetof(struct profile_header, used), &header.used,
                         sizeof header.used))
        return;
    mark_done(copying, header.used, 0);
    ARRAY_SORT(copying->done, compare_stretches);
    uint64_t start = PROFILE_HEADER_BYTES;
    ARRAY_EACH (done, copying->done) {
        copy_stretch(copying, start, done->start);
        start = done->end;
    }
    clear_later_heaps(copying, header.used);
    header.size = header.used;
    header.resizing = 0;
    header.sealed_size = 0;
    probe_file_write(&copying->copy, 0, &header, sizeof header);
    if (ftruncate(copying->copy.descriptor, (off_t)header.used) != 0)
        probe_file_fail(&copying->copy, errno);
}

void live_file_copy(struct probe_file *file, int copy)
{
    struct copying *copying = xcalloc(1, sizeof *copying);
    copying->file = file;
    copying->copy.descriptor = copy;
    copy_processes(copying);
    copy_rest(copying);
    if (file->problem)
        free(copying->copy.problem);
    else
        file->problem = copying->copy.problem;
    free(copying->done.items);
    free(copying);
}
