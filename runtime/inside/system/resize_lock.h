/* Keeps two processes from changing a .probe file's length at once, which could cut off blocks
 * that are in use. The holder may have been killed, so waiting is bounded. */
#ifndef RUNTIME_INSIDE_SYSTEM_RESIZE_LOCK_H
#define RUNTIME_INSIDE_SYSTEM_RESIZE_LOCK_H

#include "runtime/inside/journal/format.h"
#include "runtime/inside/system/syscall.h"

#include <time.h>

static inline bool resize_lock(struct profile_header *header)
{
    const struct timespec pause = {.tv_nsec = 100000};
    for (int attempt = 0; attempt < 5000; attempt++) {
        if (!__atomic_exchange_n(&header->resizing, 1, __ATOMIC_ACQUIRE))
            return true;
        SYSTEM_CALL(SYS_nanosleep, &pause, NULL);
    }
    return false;
}

static inline void resize_unlock(struct profile_header *header)
{
    __atomic_store_n(&header->resizing, 0, __ATOMIC_RELEASE);
}

#endif
