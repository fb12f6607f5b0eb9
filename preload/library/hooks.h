/* Dispatches the hooks of hook_list.h. */
#ifndef PRELOAD_LIBRARY_HOOKS_H
#define PRELOAD_LIBRARY_HOOKS_H

#include "patcher/inside/format/image.h"

struct hook_call {
    const uint64_t *arguments;
    uintptr_t caller;
    uintptr_t function; /* the hooked one */
};

/* Returns a function to run in place of the hooked one, with its arguments, or 0. A replacement
 * may call the hooked function: calls from this library pass the hook. */
typedef uintptr_t hook_function(const struct hook_call *call);

hook_function hooks_on_unwinding;

/* Learns where the hooked functions of a module are. */
void hooks_add_module(const struct image *image, uintptr_t base);

#endif
