#include "runtime/inside/record/lane_heap.h"

#include "runtime/inside/record/lane.h"
#include "runtime/inside/record/store.h"
#include "runtime/inside/system/system.h"

#include <string.h>
#include <sys/mman.h>

enum {
    LEAST_HEAP_STEP = 8 * 1024,
    LARGEST_HEAP_STEP = 128 * 1024,
    EXTENTS_BEFORE_READING_AHEAD = 3,
};

/* Lays the recorder's extents end to end in new address space. Nothing is copied. */
static bool remap_heap(struct lane *lane, uint32_t extent_count)
{
    const size_t span = heap_extent_start(extent_count);
    const int64_t heap = SYSTEM_CALL(SYS_mmap, 0, span, PROT_NONE,
                                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (heap < 0) {
        store_fail(FAULT_NO_MEMORY);
        return false;
    }
    uint64_t *extents = lane->recorder->extents;
    for (uint32_t i = 0; i < extent_count; i++) {
        if (!extents[i])
            extents[i] = store_allocate(heap_extent_size(i));
        if (!extents[i] || !store_map_apart(extents[i], heap_extent_size(i),
                                            (char *)heap + heap_extent_start(i))) {
            system_unmap((void *)heap, span);
            return false;
        }
    }
    /* A heap that has grown this far will grow further, and reading ahead makes its pages cheaper.
     */
    if (extent_count > EXTENTS_BEFORE_READING_AHEAD)
        SYSTEM_CALL(SYS_madvise, heap, span, MADV_NORMAL);
    SYSTEM_CALL(SYS_madvise, heap, lane->fold.heap_size, MADV_POPULATE_WRITE);
    const char *old_heap = lane->fold.heap;
    const size_t old_span = heap_extent_start(lane->extent_count);
    lane->fold.heap = (char *)heap;
    signal_fence();
    lane->extent_count = extent_count;
    system_unmap(old_heap, old_span);
    return true;
}

/* Copies the heap to one new stretch of the store, which needs no mapping. Until the last extent
 * is changed both copies are the same, so the file can be read at any instant. */
static bool copy_heap(struct lane *lane, uint32_t extent_count)
{
    const size_t span = heap_extent_start(extent_count);
    const size_t size = lane->fold.heap_size;
    const uint64_t offset = store_allocate(span);
    char *heap = offset ? store_map(offset, span) : NULL;
    if (!heap || (size && !store_claim(heap, size)))
        return false;
    char *old_heap = lane->fold.heap;
    memcpy(heap, old_heap, size);
    for (uint32_t i = 0; i < extent_count; i++)
        __atomic_store_n(&lane->recorder->extents[i], offset + heap_extent_start(i),
                         __ATOMIC_RELEASE);
    lane->fold.heap = heap;
    signal_fence();
    lane->extent_count = extent_count;
    /* It may hold copies of the stack. */
    if (size && SYSTEM_CALL(SYS_madvise, old_heap, size, MADV_REMOVE) < 0)
        memset(old_heap, 0, size);
    return true;
}

static bool add_extents(struct lane *lane, uint32_t extent_count)
{
    return lane->is_in_crowd || !lane->extent_count ? copy_heap(lane, extent_count)
                                                    : remap_heap(lane, extent_count);
}

bool lane_heap_grow(struct fold *fold, uint32_t size)
{
    struct lane *lane = lane_of(fold);
    if (store_has_failed())
        return false;
    const uint32_t step = fold->heap_size / 4 + LEAST_HEAP_STEP;
    const uint64_t wanted =
        round_up(size + (step < LARGEST_HEAP_STEP ? step : LARGEST_HEAP_STEP), PAGE_BYTES);
    uint32_t extent_count = lane->extent_count;
    while (extent_count < HEAP_EXTENTS && heap_extent_start(extent_count) < wanted)
        extent_count++;
    if (heap_extent_start(extent_count) < wanted)
        return false;

    const uint64_t mask = system_block_signals();
    const bool has_grown =
        (extent_count == lane->extent_count || add_extents(lane, extent_count)) &&
        store_claim(fold->heap + fold->heap_size, wanted - fold->heap_size);
    if (has_grown)
        fold->heap_size = (uint32_t)wanted;
    system_restore_signals(mask);
    return has_grown;
}
