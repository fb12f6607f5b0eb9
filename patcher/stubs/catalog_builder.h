/* Writes the catalogs that name a profile's functions. */
#ifndef PATCHER_STUBS_CATALOG_BUILDER_H
#define PATCHER_STUBS_CATALOG_BUILDER_H

#include "patcher/plan/plan.h"

/* The caller frees these. */
struct catalog *catalog_of_module(const struct module *module);

/* The warnings, and what became of each selector if there is a plan. */
struct catalog *catalog_of_notes(const struct plan *plan, const string_array *warnings);

typedef ARRAY_OF(struct catalog *) catalog_array;

/* For a plan that replaces another in a live process. A function that is probed as it was before
 * keeps its id, and so its statistics and open calls, and is left out of the new catalog. */
void catalog_renumber(struct module *module, const catalog_array *known, uint32_t *next_id);

#endif
