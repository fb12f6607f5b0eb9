/* Where stubs go when they cannot finish by themselves. It can run at any probe site, in any
 * signal handler, and inside itself. It takes no lock, and the time that it takes is removed from
 * the thread's clock. */
#ifndef RUNTIME_INSIDE_RECORD_SLOW_PATH_H
#define RUNTIME_INSIDE_RECORD_SLOW_PATH_H

#include "runtime/inside/record/arch/arch.h"

/* Returns the function to run instead of the hooked one, or 0. */
typedef uintptr_t (*hook_handler)(uint32_t hook, const uint64_t *arguments, uintptr_t caller);

bool slow_path_enter(struct stub_call *call);
void slow_path_set_hook_handler(hook_handler handler);

/* Brings the calling thread's statistics up to this moment. */
void slow_path_flush(void);

/* For good, no thread records a time or reads the clock any more. It makes no system call. */
void slow_path_stop(void);
bool slow_path_has_stopped(void);

/* Runs `work` with the calling thread's clock stopped. */
void slow_path_run_unclocked(void (*work)(void));

#endif
