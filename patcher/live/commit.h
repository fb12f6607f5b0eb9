/* The only code that writes to the program's own code. No thread may be running in the module. */
#ifndef PATCHER_LIVE_COMMIT_H
#define PATCHER_LIVE_COMMIT_H

#include "patcher/image.h"
#include "runtime/profile/catalog.h"

/* Patches each function whose bytes in memory are the ones that were planned for, and notes in the
 * catalog which are not patched. `arena` is NULL, or the one from an earlier commit of this image
 * at this base. Stubs are never freed. */
enum commit_fault commit_image(const struct image *image, uintptr_t base, uintptr_t slow_path,
                               struct catalog *catalog, uint8_t **arena);

#endif
