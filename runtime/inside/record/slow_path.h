/* Where stubs go when they cannot finish by themselves. It can run at any probe site, in any
 * signal handler, and inside itself. It takes no lock, and the time that it takes is removed from
 * the thread's clock. */
#ifndef RUNTIME_INSIDE_RECORD_SLOW_PATH_H
#define RUNTIME_INSIDE_RECORD_SLOW_PATH_H

#include <stdbool.h>
#include <stdint.h>

/* What the trampoline leaves on the stack. Changes to the registers reach the program. */
struct stub_call {
    uint64_t rbp;
    uint64_t rax;
    uint64_t arguments[6]; /* rdi, rsi, rdx, rcx, r8, r9 */
    uint64_t r10;
    uint64_t r11;
    uint64_t stub_address;
    uint64_t request;
};

/* Returns the function to run instead of the hooked one, or 0. */
typedef uintptr_t (*hook_handler)(uint32_t hook, const uint64_t *arguments, uintptr_t caller);

void slow_path_trampoline(void);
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
