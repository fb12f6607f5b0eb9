/* Where unwinding starts. A stack is copied as a call returns, and these are the caller's. */
#ifndef RUNTIME_HARVEST_STACKS_ARCH_ARCH_H
#define RUNTIME_HARVEST_STACKS_ARCH_ARCH_H

#include "runtime/inside/journal/kept_calls.h"

#include <stdbool.h>

/* Each returns false if the copy does not tell. */
bool arch_kept_return_address(const struct kept_stack *stack, uint64_t *address);
/* For libunwind's number of any register but the program counter. */
bool arch_kept_register(const struct kept_stack *stack, int number, uint64_t *value);

#endif
