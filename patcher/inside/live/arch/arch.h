/* All that patching a live process asks of a processor. An architecture is a folder here. */
#ifndef PATCHER_INSIDE_LIVE_ARCH_ARCH_H
#define PATCHER_INSIDE_LIVE_ARCH_ARCH_H

#include "patcher/inside/format/image.h"

#include <stdbool.h>

struct arch_address_space {
    uintptr_t jump_reach; /* between a module and its stubs */
    uintptr_t end;        /* of what a program is given without asking */
    uintptr_t huge_page;
};

extern const struct arch_address_space arch_address_space;

/* Applies a FIXUP_MODULE_DISTANCE, to an instruction or else to plain data. */
void arch_add_distance(uint8_t *field, bool is_code, uintptr_t distance);

/* Any kind but PATCH_SEMAPHORE. */
void arch_write_patch(const struct patch *patch, uintptr_t base, const uint8_t *arena);

/* Makes the probes in this code stop reading the clock, while other threads may be running them. */
void arch_remove_timestamps(uint8_t *code, const uint8_t *end);

/* Makes processors fetch what has been written to this code. */
void arch_publish_code(uintptr_t start, uintptr_t size);

#endif
