/* Finds where a function's jump tables lead.
 *
 * Rather than follow data flow, every address that the function takes is tried as a table, for as
 * long as its entries land on instructions. That can only find too many targets, which costs room
 * and not safety. Tables of absolute addresses are found with the other pointers in data. */
#ifndef PATCHER_ARCH_X86_64_TABLES_H
#define PATCHER_ARCH_X86_64_TABLES_H

#include "patcher/code/module.h"

/* Adds the targets, whose regions it decodes, and sets the function's has_table. */
void tables_read(struct module *module, struct region *function, address_array *targets);

/* Whether this indirect jump goes to an address that was just added up, as from an offset table. */
bool tables_is_computed(const struct region *region, const struct instruction *jump);

/* Whether this indirect jump reads a table of addresses within its own function. */
bool tables_is_absolute(const struct module *module, const struct region *function,
                        const struct instruction *jump);

/* Whether any of its parts has one that could go through a table. */
bool tables_has_indirect_jump(struct region *function);

#endif
