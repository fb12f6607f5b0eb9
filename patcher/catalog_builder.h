/* Writes the catalogs that name a profile's functions. */
#ifndef PATCHER_CATALOG_BUILDER_H
#define PATCHER_CATALOG_BUILDER_H

#include "patcher/plan.h"

/* The caller frees these. */
struct catalog *catalog_of_module(const struct module *module);

/* The warnings, and what became of each selector if there is a plan. */
struct catalog *catalog_of_notes(const struct plan *plan, const string_array *warnings);

#endif
