/* Where tail jumps lead: within a module, or through its GOT into another. */
#ifndef PATCHER_PLAN_TAILS_H
#define PATCHER_PLAN_TAILS_H

#include "patcher/plan/plan.h"

/* Calls `visit` with each region that the jump can lead to, as far as the files tell. */
void tails_each_target(struct plan *plan, struct module *module, const struct instruction *jump,
                       void (*visit)(struct module *, struct region *, void *), void *context);

/* What is known of the code that a tail jump leads to. */
struct tail {
    enum event_kind kind;
    uint32_t got_slot;    /* for EVENT_TAIL_INDIRECT */
    bool ends_in_ring;    /* its end is recorded whether or not anything waits for it */
    bool is_mid_function; /* so that the flags may be live */
};

/* Once every module is planned. */
struct tail tails_describe(struct plan *plan, struct module *module,
                           const struct instruction *jump);

#endif
