/* Reads the two idioms by which code reaches functions that the loader chooses. */
#ifndef PATCHER_PLAN_LINKAGE_H
#define PATCHER_PLAN_LINKAGE_H

#include "patcher/code/module.h"

/* Whether the region is a linkage stub, or a table of them, whatever its name and section. A
 * function that is only a tail call through the GOT is not. */
bool linkage_is_stub(struct module *module, const struct region *region);

/* The GOT slot that a jump goes through, itself or by a PLT entry. NO_ADDRESS if none. */
uint32_t linkage_got_slot(struct module *module, const struct instruction *jump);

/* Calls `visit` with each function that an IFUNC's resolver takes the address of. */
void linkage_each_implementation(struct module *module, uint32_t resolver,
                                 void (*visit)(struct module *, struct region *, void *),
                                 void *context);

#endif
