/* What naming a stack needs to know of the C library. */
#ifndef RUNTIME_HARVEST_STACKS_LIBC_LIBC_H
#define RUNTIME_HARVEST_STACKS_LIBC_LIBC_H

#include <stdbool.h>

/* For a module's file name: whether it holds the code that calls main() or a thread's function. */
bool libc_starts_threads(const char *module);

#endif
