/* What .eh_frame tells: where functions are even in a stripped file, where the stack pointer
 * stands, and where exceptions land. */
#ifndef PATCHER_ELF_FRAMES_H
#define PATCHER_ELF_FRAMES_H

#include "patcher/elf/binary.h"

#include <elfutils/libdw.h>

enum stack_state {
    STACK_UNKNOWN,   /* no call frame information */
    STACK_AT_RETURN, /* the stack pointer stands where it does at a function's entry */
    STACK_IN_FRAME,
    STACK_NO_CALLER, /* a thread's outermost frame, or a signal trampoline */
};

struct frame_entry {
    uint32_t start;
    uint32_t size;
    uint32_t exception_table; /* the LSDA, or NO_ADDRESS */
    enum stack_state first_state;
    bool restates_frame; /* as LLVM does for a block that is split off, and not for a function */
};

struct frames {
    ARRAY_OF(struct frame_entry) all;                /* by address */
    ARRAY_OF(struct frame_entry) by_exception_table; /* those with one, once it is needed */
    Dwarf_CFI *rules;
    uint64_t origin;
};

void frames_read(struct frames *frames, const struct binary *binary);
void frames_free(struct frames *frames);

/* Not thread-safe. */
enum stack_state frames_stack_state(const struct frames *frames, uint32_t address);

/* Whether the rules at `address` would find the wrong frame for a thread that is really at `meant`.
 */
bool frames_would_mislead(const struct frames *frames, uint32_t address, uint32_t meant);

/* Adds the landing pads of the code that starts at `start`. Fails if the table is unreadable. */
bool frames_landing_pads(struct frames *frames, const struct binary *binary,
                         uint32_t exception_table, uint32_t start, address_array *pads);

#endif
