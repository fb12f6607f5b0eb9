/* Applies selectors to modules. */
#ifndef PATCHER_PLAN_SELECTION_H
#define PATCHER_PLAN_SELECTION_H

#include "patcher/plan/selector.h"

/* Sets is_selected and is_named on the module's functions, and has_matched on the selectors. */
void selection_apply(selector_array *selectors, struct module *module);

/* For a name that matched nothing: where it is inlined, to free, or NULL. */
char *selection_describe_inlined(const struct selector *selector, const struct module *modules,
                                 uint32_t module_count);

/* Visits the functions that one selector matches, without selecting them. */
typedef void selection_visitor(struct region *function, void *context);
void selection_each(const struct selector *selector, struct module *module,
                    selection_visitor *visit, void *context);

/* The closest selector that would have matched in these modules. `best` is NULL if none is. */
struct nearest selection_nearest(const struct selector *selector, struct module *modules,
                                 uint32_t module_count);

#endif
