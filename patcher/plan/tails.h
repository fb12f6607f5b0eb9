/* Where tail jumps lead: within a module, or through its GOT into another. */
#ifndef PATCHER_PLAN_TAILS_H
#define PATCHER_PLAN_TAILS_H

#include "patcher/image/stubs.h"
#include "patcher/plan/plan.h"

/* Calls `visit` with each region that the jump can lead to, as far as the files tell. */
void tails_each_target(struct plan *plan, struct module *module, const struct instruction *jump,
                       void (*visit)(struct module *, struct region *, void *), void *context);

/* For stub_options, once every module is planned. The context is the plan. */
struct tail tails_describe(void *context, struct module *module, const struct instruction *jump);

#endif
