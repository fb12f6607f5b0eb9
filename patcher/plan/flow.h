/* Traces control through one function: what is reached, where it can be entered, where it leaves,
 * and what its probes must preserve. What is not reached is never touched, as it may be data. */
#ifndef PATCHER_PLAN_FLOW_H
#define PATCHER_PLAN_FLOW_H

#include "patcher/code/module.h"

/* Needs the marks of inbound_mark(). Sets the function's refusal, and clears is_traced, if moving
 * any of its code would be a guess. Sets exit_refusal if it can be counted but not timed. */
void flow_trace(struct module *module, struct region *function);

/* Whether the code from here on reads the flags before it sets them. The search ends at an
 * instruction with one of the given marks. */
bool flow_are_flags_live(const struct region *region, const struct instruction *from,
                         uint16_t stop_marks);

#endif
