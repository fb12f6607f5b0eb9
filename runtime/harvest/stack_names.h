/* Turns a copied stack into names, and keeps those in the journal.
 *
 * A stack's names are a byte that is 1 if its outer frames are missing, and then three strings for
 * each frame: its function, its module, and its FILE:LINE or nothing. An inlined function
 * has nothing for its module either, which is that of the frame that holds it. */
#ifndef RUNTIME_HARVEST_STACK_NAMES_H
#define RUNTIME_HARVEST_STACK_NAMES_H

#include "runtime/harvest/state.h"

/* Fills in the call's stack. All `stack->size` bytes must be there. */
void stack_names_read(struct harvest *harvest, const struct kept_stack *stack,
                      Stored__SlowCall *call);

/* For a recorder that is at rest: makes its stacks independent of the program's files, and wipes
 * the copies, which may hold secrets. `append` returns where it has put the bytes, or 0. */
void stack_names_store(struct journal_file *file, struct code_files *code_files,
                       const struct recorder_block *recorder,
                       uint64_t (*append)(void *context, const byte_array *bytes), void *context);

#endif
