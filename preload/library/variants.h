/* Puts a module's variants in place and takes them away. No other thread may be running in it. */
#ifndef PRELOAD_LIBRARY_VARIANTS_H
#define PRELOAD_LIBRARY_VARIANTS_H

#include "preload/library/interface/control.h"

/* The image must stay. NULL if there is no memory. */
struct variant *variants_add(struct loaded_module *module, const struct image *image);

/* Copies a catalog into the profile. For one of notes, the module and the variant are NULL. */
bool variants_add_catalog(struct loaded_module *module, struct variant *variant,
                          const struct catalog *catalog);

/* Makes this variant, or with NULL the original code, the module's for the current selection.
 * If it cannot be applied, the one before stays. */
void variants_choose(struct loaded_module *module, struct variant *variant);

/* For a module that is never unloaded, whose stubs need not be copied again. */
void variants_release_spent_parts(const struct variant *variant);

/* The module has been unloaded, and its patches with it. */
void variants_forget(struct loaded_module *module);

#endif
