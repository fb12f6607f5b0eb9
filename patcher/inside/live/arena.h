/* Loads an image's stubs into the live process. */
#ifndef PATCHER_INSIDE_LIVE_ARENA_H
#define PATCHER_INSIDE_LIVE_ARENA_H

#include "patcher/inside/format/image.h"
#include "runtime/inside/journal/catalog.h"

/* Keeps stubs out of the room that the first stack, which holds this address, may grow into. */
void arena_spare_stack(uintptr_t address);

/* Maps them executable, within reach of the module at `base`, or anywhere if that is 0. */
enum commit_fault arena_load(const struct image *image, uintptr_t base, uintptr_t slow_path,
                             uint8_t **arena);

#endif
