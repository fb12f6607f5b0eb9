/* Maps the blocks of a growing space with few mappings.
 *
 * The kernel gives a process about 65,000, and the program's threads take two each. So after the
 * first few hundred, blocks lie in slabs: ever larger aligned stretches that many of them share.
 * It takes no lock, and a forked child goes on with its parent's slab. */
#ifndef RUNTIME_INSIDE_RECORD_SLABS_H
#define RUNTIME_INSIDE_RECORD_SLABS_H

#include <stddef.h>
#include <stdint.h>

struct slabs {
    uint64_t latest;
    uint32_t mappings;
};

/* Returns NULL on failure. */
typedef void *slab_mapper(uint64_t offset, size_t size);

/* Each stretch of offsets may be asked for once. Unmapping it later may split a slab. */
void *slabs_map(struct slabs *slabs, uint64_t offset, size_t size, slab_mapper *map);

#endif
