#include "runtime/inside/record/slabs.h"

#include "runtime/inside/system/system.h"

enum {
    MAPPINGS_BEFORE_SLABS = 256,
    MAPPINGS_FOR_EACH_SIZE = 16,
    LEAST_ORDER = 22,
    LARGEST_ORDER = 28,
    PAGE_NUMBER_BITS = 36,
    INDEX_BITS = 23,
};

/* One word, so that it is replaced in one step. It maps 1 << order bytes from index << order. */
union slab {
    struct {
        uint64_t page : PAGE_NUMBER_BITS;
        uint64_t order : 5;
        uint64_t index : INDEX_BITS;
    };
    uint64_t word;
};

static bool holds(union slab slab, uint64_t offset, size_t size)
{
    return offset >> slab.order == slab.index && (offset + size - 1) >> slab.order == slab.index;
}

static uint64_t start_of(union slab slab)
{
    return (uint64_t)slab.index << slab.order;
}

/* Without its page. Of order 0, which holds nothing, while blocks get mappings of their own. */
static union slab slab_for(uint64_t offset, uint32_t mappings)
{
    if (mappings < MAPPINGS_BEFORE_SLABS)
        return (union slab){.word = 0};
    const uint32_t grown =
        LEAST_ORDER + (mappings - MAPPINGS_BEFORE_SLABS) / MAPPINGS_FOR_EACH_SIZE;
    const uint32_t order = grown < LARGEST_ORDER ? grown : LARGEST_ORDER;
    return (union slab){.order = order & 31, .index = offset >> order & ((1U << INDEX_BITS) - 1)};
}

void *slabs_map(struct slabs *slabs, uint64_t offset, size_t size, slab_mapper *map)
{
    union slab latest = {.word = __atomic_load_n(&slabs->latest, __ATOMIC_ACQUIRE)};
    while (!holds(latest, offset, size)) {
        union slab next = slab_for(offset, __atomic_load_n(&slabs->mappings, __ATOMIC_RELAXED));
        const size_t span = (size_t)1 << next.order;
        void *memory = holds(next, offset, size) && offset >= start_of(latest)
                           ? map(start_of(next), span)
                           : NULL;
        if (!memory) {
            __atomic_fetch_add(&slabs->mappings, 1, __ATOMIC_RELAXED);
            return map(offset, size);
        }
        next.page = (uintptr_t)memory / PAGE_BYTES & ((UINT64_C(1) << PAGE_NUMBER_BITS) - 1);
        if (__atomic_compare_exchange_n(&slabs->latest, &latest.word, next.word, false,
                                        __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)) {
            __atomic_fetch_add(&slabs->mappings, 1, __ATOMIC_RELAXED);
            latest = next;
        } else {
            system_unmap(memory, span);
        }
    }
    return (void *)((uintptr_t)latest.page * PAGE_BYTES + (offset - start_of(latest)));
}
