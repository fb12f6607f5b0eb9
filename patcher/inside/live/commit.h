/* The only code that writes to the program's own code. No thread may be running in the module. */
#ifndef PATCHER_INSIDE_LIVE_COMMIT_H
#define PATCHER_INSIDE_LIVE_COMMIT_H

#include "patcher/inside/format/image.h"
#include "runtime/inside/journal/catalog.h"

/* What an image has become at one base. Stubs are never freed. */
struct commitment {
    uint8_t *arena; /* NULL before the first commit */
    /* For each range, whether its group is left alone; then the bytes that the patches replaced. */
    uint8_t *undo;
};

uint32_t commit_undo_size(const struct image *image);

/* Patches each function whose bytes in memory are the ones that were planned for, and notes in the
 * catalog, if there is one, which are not patched. */
enum commit_fault commit_image(const struct image *image, uintptr_t base, uintptr_t slow_path,
                               struct catalog *catalog, struct commitment *commitment);

/* Puts the original bytes back. */
enum commit_fault commit_withdraw(const struct image *image, uintptr_t base,
                                  const struct commitment *commitment);

#endif
