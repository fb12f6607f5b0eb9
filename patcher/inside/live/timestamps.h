/* Makes stubs safe for a thread that may not read the processor's clock. */
#ifndef PATCHER_INSIDE_LIVE_TIMESTAMPS_H
#define PATCHER_INSIDE_LIVE_TIMESTAMPS_H

#include "patcher/inside/format/image.h"

/* From now on the stubs' timestamps are meaningless. Other threads may be running in them, which
 * is why the patches cannot be taken back instead. */
void timestamps_remove(const struct image *image, uint8_t *arena);

#endif
