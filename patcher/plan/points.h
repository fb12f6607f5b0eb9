/* Finds the sites of points in a module, and makes room for their probes.
 * A point has all of its sites in a module or none, since a missing one would skew its
 * transactions.
 */
#ifndef PATCHER_PLAN_POINTS_H
#define PATCHER_PLAN_POINTS_H

#include "patcher/plan/transactions.h"

struct point_site {
    uint32_t address; /* its function's, for an entry or a return */
    uint32_t semaphore;
    struct region *function;
    struct point *point;
    struct value key;
    struct value by;
    const char *refusal;
    bool may_repeat; /* an earlier site in the same pass through its line */
};

/* Whether the point needs the module's symbols. */
bool point_covers(const struct point *point, const struct module *module);

/* Once the functions have their styles. */
void points_find(point_array *points, struct module *module);

/* Once the functions have their windows. */
void points_plan(struct module *module);

/* Gives each point that is in no module its problem. */
void points_explain(point_array *points, struct module *modules, uint32_t module_count);

/* The sites at an address, the later points first, and their number. */
const struct point_site *points_at(const struct module *module, uint32_t address, uint32_t *count);

#endif
