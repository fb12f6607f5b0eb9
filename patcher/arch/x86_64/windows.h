/* Chooses which instructions of a function move into stubs, so that every probe site has room for
 * a jump. See doors.h for the terms. */
#ifndef PATCHER_ARCH_X86_64_WINDOWS_H
#define PATCHER_ARCH_X86_64_WINDOWS_H

#include "patcher/code/module.h"

/* All or nothing: on a refusal, every mark is as it was. */
enum refusal windows_plan(struct module *module, struct region *function, bool at_entry,
                          bool at_exits);

/* Moves one instruction of a function that is already planned. */
bool windows_plan_site(struct module *module, struct region *region, struct instruction *site);

/* Moves what lies between the entry and an exit close by, so that short paths through the function
 * stay in the stub: one jump in place of three. */
void windows_join(struct region *function);

#endif
