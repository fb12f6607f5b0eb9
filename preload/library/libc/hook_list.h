/* The functions of the C runtime whose entry is patched to tell libprobe.so about the process.
 * Patching, unlike interposing, exports no symbol, keeps the caller's return address, and also sees
 * the runtime's calls to itself. X(module, symbol, handler, kind) */
#ifndef PRELOAD_LIBRARY_LIBC_HOOK_LIST_H
#define PRELOAD_LIBRARY_LIBC_HOOK_LIST_H

#include "preload/library/libc/glibc_hooks.h"

#define HOOK_UNWINDER "libgcc_s.so*"

#define HOOKS(X)                                                                                   \
    GLIBC_HOOKS(X)                                                                                 \
    X(HOOK_UNWINDER, _Unwind_RaiseException, hooks_on_unwinding, HOOK_WATCHES)                     \
    X(HOOK_UNWINDER, _Unwind_ForcedUnwind, hooks_on_unwinding, HOOK_WATCHES)                       \
    X(HOOK_UNWINDER, _Unwind_Resume, hooks_on_unwinding, HOOK_WATCHES)

#endif
