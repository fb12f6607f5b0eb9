/* Shows unwinders and debuggers the call frame information of the stubs.
 *
 * The loader does not know the arenas, and registering frames with libgcc would put a global lock
 * on every throw. So the two functions that unwinders ask the loader with are hooked, and gdb is
 * told through its interface for JIT compilers. */
#ifndef PRELOAD_LIBRARY_UNWINDERS_H
#define PRELOAD_LIBRARY_UNWINDERS_H

#include "preload/library/hooks.h"

/* perf unwinds after the run, from files. Each later arena is mapped from one with this prefix. */
void unwinders_keep_arena_files(const char *prefix);
void unwinders_add_arena(const uint8_t *arena, uint32_t size);

hook_function unwinders_on_find_object;
hook_function unwinders_on_iterate;

#endif
