/* Gives a lane's fold its heap: extents of the store that lie end to end in memory. */
#ifndef RUNTIME_INSIDE_RECORD_LANE_HEAP_H
#define RUNTIME_INSIDE_RECORD_LANE_HEAP_H

#include "runtime/inside/fold/fold.h"

/* The heap may move. */
bool lane_heap_grow(struct fold *fold, uint32_t size);

#endif
