/* Finds every way into the regions that are to be traced, from outside their own function.
 *
 * Code that is not decoded is searched for byte patterns that could be such a reference, and only
 * the regions with a match are decoded. So selecting one function does not decode the module. */
#ifndef PATCHER_PLAN_INBOUND_H
#define PATCHER_PLAN_INBOUND_H

#include "patcher/code/module.h"

/* Decodes the regions that a short jump could reach this one from, and calls `visit` on each. */
void inbound_decode_neighbours(struct module *module, const struct region *region,
                               void (*visit)(struct region *, void *), void *context);

/* Marks the instructions of all regions that have is_traced set. */
void inbound_mark(struct module *module);

#endif
