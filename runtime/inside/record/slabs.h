/* Maps the blocks of a growing space with few mappings.
 *
 * The kernel gives a process about 65,000, and the program's threads take two each. So after the
 * first few hundred, blocks lie in windows: ever larger aligned stretches that many of them share.
 * It takes no lock, and a forked child goes on with its parent's window. */
#ifndef RUNTIME_INSIDE_RECORD_SLABS_H
#define RUNTIME_INSIDE_RECORD_SLABS_H

#include <stddef.h>
#include <stdint.h>

struct windows {
    uint64_t latest;
    uint32_t mappings;
};

/* Returns NULL on failure. */
typedef void *window_mapper(uint64_t offset, size_t size);

/* Each stretch of offsets may be asked for once. Unmapping it later may split a window. */
void *windows_map(struct windows *windows, uint64_t offset, size_t size, window_mapper *map);

#endif
