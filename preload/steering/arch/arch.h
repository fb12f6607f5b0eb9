/* What steering needs to know of the architecture: a stopped thread's registers, the kernel's
 * signal frames, and the library's relocations.
 *
 * NAME/layouts.h defines struct registers, and:
 *   SYSTEM_CALL_BYTES       the length of the instruction
 *   SIGNAL_FRAME_ALIGNMENT  of what signal_frame_recognise() is given
 *   SIGNAL_FRAME_BYTES      how much of it that reads
 *   ARCH_TIMED_CALLS        rows for the table in waits.c, of calls that not all architectures have
 *   GLIBC_SPARE_OFFSET      from the thread pointer to INJECTED_TLS_BYTES that glibc never uses */
#ifndef PRELOAD_STEERING_ARCH_ARCH_H
#define PRELOAD_STEERING_ARCH_ARCH_H

#include "runtime/inside/system/arch/arch.h"
#include "runtime/support/array.h"

#include <signal.h>

#include ARCH_HEADER(layouts.h)

enum {
    SYSTEM_CALL_ARGUMENTS = 6,
    NO_SYSTEM_CALL = -1,
    CONTROL_BLOCK_WORDS = 4,
};

/* With ptrace. */
bool registers_read(int32_t thread, struct registers *registers);
bool registers_write(int32_t thread, const struct registers *registers);

uintptr_t registers_pc(const struct registers *registers);
void registers_set_pc(struct registers *registers, uintptr_t pc);
uintptr_t registers_stack(const struct registers *registers);
void registers_set_stack(struct registers *registers, uintptr_t stack);
uintptr_t registers_thread_pointer(const struct registers *registers);
/* False while it runs 32-bit code. */
bool registers_are_native(const struct registers *registers);
/* Where a stub has a record's address, from reserving it until it has filled it in. */
uintptr_t registers_reserved_record(const struct registers *registers);

/* The system call that the thread has entered, or a negative number. */
int64_t registers_call_number(const struct registers *registers);
void registers_set_call_number(struct registers *registers, int64_t number);
uint64_t registers_call_argument(const struct registers *registers, uint32_t index);
void registers_set_call_argument(struct registers *registers, uint32_t index, uint64_t value);
int64_t registers_call_result(const struct registers *registers);
void registers_set_call_result(struct registers *registers, int64_t result);
/* For the next system call instruction that it runs. */
void registers_choose_call(struct registers *registers, int64_t number);

/* As at the entry of `code`, in no system call, and about to return to `signal_return` with the
 * stack pointer at signal_frame_stack(frame). */
void registers_enter(struct registers *registers, uintptr_t code, uintptr_t frame,
                     uintptr_t signal_return);
void registers_pass(struct registers *registers, uint64_t first, uint64_t second);
/* Where the library's signal_return has left what the function returned. */
int64_t registers_kept_result(const struct registers *registers);

/* What a signal frame is to restore. The vector registers are taken from the thread. */
struct saved_thread {
    int32_t id;
    struct registers registers;
    uint64_t signal_mask;
};

/* Fills the empty `bytes` with a frame that is to lie below `top`. Returns its address, or 0. */
uintptr_t signal_frame_build(byte_array *bytes, const struct saved_thread *saved, uintptr_t top,
                             uintptr_t signal_return);
/* The stack pointer with which rt_sigreturn takes that frame. */
uintptr_t signal_frame_stack(uintptr_t frame);

/* What a signal has interrupted. */
struct interrupted {
    uintptr_t pc;
    uintptr_t pc_address; /* in the frame */
    uintptr_t stack;
    uint64_t signal_mask;
    stack_t alternate_stack;
};

/* Whether the bytes from that address of a stack are a frame that the kernel has written. */
bool signal_frame_recognise(const void *bytes, uintptr_t address, struct interrupted *found);

/* In libc's code: a system call instruction and then a return, and a call of rt_sigreturn. NULL if
 * there is none. */
const uint8_t *arch_find_system_call(const uint8_t *code, size_t size);
const uint8_t *arch_find_signal_return(const uint8_t *code, size_t size);

/* Why no code can be run in the thread, or NULL. */
const char *arch_find_obstacle(int32_t thread);

/* For the words at the thread pointer. */
bool arch_is_glibc_control_block(const uint64_t words[CONTROL_BLOCK_WORDS],
                                 uintptr_t thread_pointer);

enum relocation_kind {
    RELOCATION_OTHER,
    RELOCATION_RELATIVE,
    RELOCATION_RESOLVED, /* by an IFUNC resolver */
    RELOCATION_SYMBOL,
    RELOCATION_THREAD_OFFSET,
};

enum relocation_kind arch_relocation_kind(uint64_t type);

#endif
