/* Turns what a user asks for into counters. */
#ifndef RUNTIME_COUNTERS_NAMING_H
#define RUNTIME_COUNTERS_NAMING_H

#include "runtime/counters/processor.h"
#include "runtime/inside/journal/counter.h"
#include "runtime/support/array.h"

/* Adds to `list`, which starts as zeros. `request` is names of events and metrics between commas,
 * or @FILE. Each mistake adds a line to `problems`, and the other names are still taken. */
void counter_list_parse(struct counter_list *list, const char *request, enum processor_kind kind,
                        string_array *problems);

#endif
