/* Plans the probes of a set of modules: selection, tracing, windows. It reads files and nothing
 * else, so `probe list` and the tests run it without a live program. */
#ifndef PATCHER_PLAN_PLAN_H
#define PATCHER_PLAN_PLAN_H

#include "patcher/plan/arguments.h"
#include "patcher/plan/transactions.h"

enum timing {
    TIMING_AUTO,
    TIMING_ALL,
    TIMING_COUNT,
};

/* An exported function whose entry is to call the preload's handler. Its index is its number. */
struct hook_target {
    const char *module; /* a glob */
    const char *symbol;
    enum hook_kind kind;
};

struct plan {
    ARRAY_OF(struct module) modules; /* in the order in which the loader looks for symbols */
    selector_array *selectors;
    const argument_array *arguments; /* or NULL */
    point_array points;              /* which are told where they are placed */
    enum timing timing;
    const struct hook_target *hooks;
    uint32_t hook_count;
    uint32_t next_id; /* the first function id to give out, and afterwards the first one left */
};

/* `path` must outlive the plan. */
void plan_add_module(struct plan *plan, const char *path, bool is_executable);
void plan_make(struct plan *plan);
void plan_free(struct plan *plan);

#endif
