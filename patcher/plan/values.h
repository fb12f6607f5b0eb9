/* Reads the values that a probe can record: SOURCE[*SOURCE][->OFFSET]...[:TYPE]. */
#ifndef PATCHER_PLAN_VALUES_H
#define PATCHER_PLAN_VALUES_H

#include "patcher/writer/value.h"

/* Reads a value and moves past it. On failure it stops at the fault, and returns a message to free.
 */
char *value_parse(struct value *value, const char **text);

#endif
