/* Doors, and the spare bytes around them.
 *
 * Planning marks instructions as moved: they will run in a stub. A door is a moved instruction that
 * control can still reach at its old address, so that a jump to its copy must be written there. A
 * 32-bit jump within the function makes no door, since it can be aimed at the copy. A door's room
 * is the moved and dead bytes from it up to the next door. Moving more never makes a door of an
 * instruction that was not one, and never takes room away. */
#ifndef PATCHER_ARCH_X86_64_DOORS_H
#define PATCHER_ARCH_X86_64_DOORS_H

#include "patcher/code/module.h"

enum {
    LONG_JUMP_BYTES = 5,
    SHORT_JUMP_BYTES = 2,
    SHORT_JUMP_REACH = 130,
    ROOM_LIMIT = 15, /* more is never needed, and not counted */
};

/* The next short jump to `target` that is not moved, after `previous` or from the start. */
struct instruction *doors_next_short_source(const struct region *region,
                                            const struct instruction *target,
                                            struct instruction *previous);

bool doors_is_fallen_into(const struct region *region, const struct instruction *instruction);
bool doors_is_door(const struct region *region, const struct instruction *instruction);

/* `next`, unless NULL, is set to the instruction that ends the room, or NULL if none does. */
uint32_t doors_room(const struct module *module, const struct region *region,
                    struct instruction *door, struct instruction **next);

struct slot_wish {
    const struct region *function;
    uint32_t low; /* where it may start */
    uint32_t high;
    uint32_t unwinds_like; /* an address, or NO_ADDRESS if any place will do */
};

/* Five spare bytes, or NO_ADDRESS. */
uint32_t doors_find_slot(const struct module *module, struct slot_wish wish);
void doors_add_slot(struct module *module, struct slot slot);
void doors_remove_last_slot(struct module *module);

#endif
