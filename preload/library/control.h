/* The library's side of preload/library/interface/control.h. */
#ifndef PRELOAD_LIBRARY_CONTROL_H
#define PRELOAD_LIBRARY_CONTROL_H

#include "preload/library/interface/control.h"

extern struct control control_block __attribute__((visibility("hidden")));

/* False after a detach, which a hook's replacement that was running may come back to. */
static inline bool control_is_recording(void)
{
    const uint32_t mode = __atomic_load_n(&control_block.mode, __ATOMIC_RELAXED);
    return mode == CONTROL_PRELOADED || mode == CONTROL_ATTACHED;
}

#endif
