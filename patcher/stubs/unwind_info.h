/* Call frame information for an arena of stubs.
 *
 * A stub is described as a frame of its own whose caller is the probed function, stopped at the
 * instruction that the stub stands for. So the function's own unwind rules and exception tables
 * apply unchanged. One FDE covers the arena: its expressions search the writer's rows. */
#ifndef PATCHER_STUBS_UNWIND_INFO_H
#define PATCHER_STUBS_UNWIND_INFO_H

#include "patcher/stubs/stubs.h"

/* Arena offsets. */
struct unwind_info {
    uint32_t rows;
    uint32_t frames; /* .eh_frame */
    uint32_t frames_size;
    uint32_t index; /* .eh_frame_hdr, for the stubs */
    uint32_t index_size;
    uint32_t slot_index; /* another, for the slots, which lie in the module */
};

/* Appends it all to the arena, whose code runs from `code_start` to here. */
struct unwind_info unwind_info_write(struct stubs *stubs, uint32_t code_start);

#endif
