/* Checks an image that was not made just now against the module that it is to be applied to.
 *
 * A sound image makes the library read and write only the image, the arena and the module's code
 * and semaphores. What the stubs do when they run is not checked. */
#ifndef PATCHER_STUBS_IMAGE_CHECK_H
#define PATCHER_STUBS_IMAGE_CHECK_H

#include "patcher/elf/binary.h"
#include "patcher/inside/format/image.h"
#include "runtime/inside/journal/catalog.h"

/* `size` bytes can be read, and are aligned. `next_id` is the first function id that is free before
 * the image, and is advanced past its catalog. */
bool image_is_sound(const struct image *image, uint64_t size, const struct binary *binary,
                    uint32_t hook_count, uint32_t *next_id);

/* The same for a catalog that has yet to enter a profile. */
bool image_is_catalog_sound(const struct catalog *catalog, uint64_t size);

#endif
