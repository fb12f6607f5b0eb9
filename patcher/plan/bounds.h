/* Finds code that the program knows by its addresses.
 *
 * A signal handler may ask whether the interrupted pc lies between two labels, as glibc and musl do
 * to cancel a system call. In a stub the answer would be wrong. A stripped file has no such labels,
 * but the handler or its table must still hold both addresses. */
#ifndef PATCHER_PLAN_BOUNDS_H
#define PATCHER_PLAN_BOUNDS_H

#include "patcher/code/module.h"

/* Keeps in place the traced code between such bounds, and an instruction whose address alone is
 * taken. Needs the regions that inbound_mark() decodes. */
void bounds_protect(struct module *module);

#endif
