#include "preload/steering/arch/arch.h"

#include <string.h>
#include <sys/ptrace.h>

enum {
    FLAGS_AT_A_CALL = 0x202
};

#define REGISTER(name) offsetof(struct registers, user.name)

static const size_t call_arguments[SYSTEM_CALL_ARGUMENTS] = {
    REGISTER(rdi), REGISTER(rsi), REGISTER(rdx), REGISTER(r10), REGISTER(r8), REGISTER(r9)};

bool registers_read(int32_t thread, struct registers *registers)
{
    return ptrace(PTRACE_GETREGS, thread, 0, &registers->user) == 0;
}

bool registers_write(int32_t thread, const struct registers *registers)
{
    return ptrace(PTRACE_SETREGS, thread, 0, &registers->user) == 0;
}

uintptr_t registers_pc(const struct registers *registers)
{
    return registers->user.rip;
}

void registers_set_pc(struct registers *registers, uintptr_t pc)
{
    registers->user.rip = pc;
}

uintptr_t registers_stack(const struct registers *registers)
{
    return registers->user.rsp;
}

void registers_set_stack(struct registers *registers, uintptr_t stack)
{
    registers->user.rsp = stack;
}

uintptr_t registers_thread_pointer(const struct registers *registers)
{
    return registers->user.fs_base;
}

bool registers_are_native(const struct registers *registers)
{
    return registers->user.cs == USER_CODE_SEGMENT;
}

uintptr_t registers_reserved_record(const struct registers *registers)
{
    return registers->user.rdx;
}

int64_t registers_call_number(const struct registers *registers)
{
    return (int64_t)registers->user.orig_rax;
}

void registers_set_call_number(struct registers *registers, int64_t number)
{
    registers->user.orig_rax = (uint64_t)number;
}

uint64_t registers_call_argument(const struct registers *registers, uint32_t index)
{
    uint64_t value = 0;
    memcpy(&value, (const char *)registers + call_arguments[index], sizeof value);
    return value;
}

void registers_set_call_argument(struct registers *registers, uint32_t index, uint64_t value)
{
    memcpy((char *)registers + call_arguments[index], &value, sizeof value);
}

int64_t registers_call_result(const struct registers *registers)
{
    return (int64_t)registers->user.rax;
}

void registers_set_call_result(struct registers *registers, int64_t result)
{
    registers->user.rax = (uint64_t)result;
}

void registers_choose_call(struct registers *registers, int64_t number)
{
    registers->user.rax = (uint64_t)number;
}

void registers_enter(struct registers *registers, uintptr_t code, uintptr_t frame,
                     uintptr_t signal_return)
{
    (void)signal_return; /* it is in the frame */
    registers->user.rip = code;
    registers->user.rsp = signal_frame_stack(frame) - sizeof(uint64_t);
    registers->user.eflags = FLAGS_AT_A_CALL;
    registers_set_call_number(registers, NO_SYSTEM_CALL);
}

void registers_pass(struct registers *registers, uint64_t first, uint64_t second)
{
    registers->user.rdi = first;
    registers->user.rsi = second;
}

int64_t registers_kept_result(const struct registers *registers)
{
    return (int64_t)registers->user.rdi;
}
