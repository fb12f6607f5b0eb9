/* Applies selectors to modules. */
#ifndef PATCHER_SELECTION_H
#define PATCHER_SELECTION_H

#include "patcher/selector.h"

/* Sets is_selected and is_named on the module's functions, and has_matched on the selectors. */
void selection_apply(selector_array *selectors, struct module *module);

/* The closest selector that would have matched in these modules. `best` is NULL if none is. */
struct nearest selection_nearest(const struct selector *selector, struct module *modules,
                                 uint32_t module_count);

#endif
