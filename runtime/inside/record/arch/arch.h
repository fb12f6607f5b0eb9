/* What the slow path needs to know of the architecture's stubs and calls.
 *
 * NAME/stub_call.h defines what is declared here, and LONGEST_CALL, the most bytes that a call
 * instruction has. Its struct stub_call is what the trampoline leaves on the stack. Changes to it
 * reach the program's registers. It has at least these members:
 *   request         see slow_request()
 *   operand         see enum slow_cause
 *   arguments       a hooked function's, in order
 *   frame_pointer */
#ifndef RUNTIME_INSIDE_RECORD_ARCH_ARCH_H
#define RUNTIME_INSIDE_RECORD_ARCH_ARCH_H

#include "runtime/inside/journal/stub_abi.h"
#include "runtime/inside/system/arch/arch.h"

#include <stdbool.h>

struct stub_call;

/* Stubs call this, and it calls slow_path_enter(). */
void slow_path_trampoline(void);

/* The program's stack pointer. */
static inline const uint64_t *stub_call_stack(const struct stub_call *call);
/* At a return: the function's result. */
static inline const uint64_t *stub_call_result(const struct stub_call *call);
/* At a point. */
static inline uint64_t stub_call_key(const struct stub_call *call);
static inline uint64_t stub_call_category(const struct stub_call *call);
/* At a hook: the stub jumps there, if slow_path_enter() returns true. */
static inline void stub_call_divert(struct stub_call *call, uintptr_t function);

/* For what stub_call_stack() gives at a function's entry or exit. */
static inline uintptr_t arch_return_address(const uint64_t *stack_pointer);

/* These look at the `available` bytes of code before `end`. The second is for a call that names
 * its target. */
static inline bool arch_ends_in_call(const uint8_t *end, uint32_t available);
static inline bool arch_ends_in_direct_call(const uint8_t *end, uint32_t available);
static inline uintptr_t arch_direct_call_target(const uint8_t *end);

#include ARCH_HEADER(stub_call.h)

#endif
