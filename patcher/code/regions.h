/* Divides a module's code into regions, names them, and refuses those that no plan can make safe.
 */
#ifndef PATCHER_CODE_REGIONS_H
#define PATCHER_CODE_REGIONS_H

#include "patcher/code/module.h"

/* From the module's symbols and frames. */
void regions_find(struct module *module);

/* For a module that is not planned: the one function that a fragment is named after, or else the
 * region itself. */
struct region *regions_owner_by_name(const struct module *module, struct region *region);

/* Whether the fragment's name says that it is part of the function. */
bool regions_are_named_alike(const struct region *function, const struct region *fragment);

struct code_bytes {
    uint32_t all; /* without linkage stubs and alignment */
    uint32_t in_regions;
};

struct code_bytes regions_measure(const struct module *module);

#endif
