/* Turns a copied stack into names, and keeps those in the file.
 *
 * A stack's names are a byte that is 1 if its outer frames are missing, and then three strings for
 * each frame: its function, its module, and its FILE:LINE or nothing. An inlined function
 * has nothing for its module either, which is that of the frame that holds it. */
#ifndef RUNTIME_HARVEST_STACK_NAMES_H
#define RUNTIME_HARVEST_STACK_NAMES_H

#include "runtime/harvest/journal_file.h"
#include "runtime/model/slow_call.h"

/* Fills in the call's stack. All `stack->size` bytes must be there. */
void stack_names_read(struct probe_file *file, const struct kept_stack *stack,
                      struct slow_call *call);

/* For a recorder that is at rest: makes its stacks independent of the program's files, and wipes
 * the copies, which may hold secrets. `append` returns where it has put the bytes, or 0. */
void stack_names_store(struct probe_file *file, const struct recorder_block *recorder,
                       uint64_t (*append)(void *context, const byte_array *bytes), void *context);

#endif
