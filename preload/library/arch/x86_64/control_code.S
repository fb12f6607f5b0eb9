/* The code that stopped threads are sent through. struct control says what each label is. */
#include "preload/library/interface/control.h"

#include <sys/syscall.h>

    .intel_syntax noprefix
    .text
    .irp name, system_call, signal_return, continuation, continuation_end
    .globl control_\name
    .hidden control_\name
    .endr

control_system_call:
    syscall
    ret

control_signal_return:
    mov rdi, rax                /* where the tracer finds the result */
    mov eax, SYS_rt_sigreturn
    syscall

    .cfi_startproc
    .cfi_def_cfa_offset CONTINUATION_DEPTH
    .cfi_offset rip, CONTINUATION_RESUME - CONTINUATION_DEPTH
    syscall
control_continuation:
    mov rcx, [rsp + CONTINUATION_DONE]
    jrcxz 1f
    add rcx, rax                /* an error after some bytes is left for the next call */
    test rax, rax
    mov rax, [rsp + CONTINUATION_DONE]
    cmovns rax, rcx
1:  mov rsi, [rsp + CONTINUATION_ARGUMENTS]
    mov rdx, [rsp + CONTINUATION_ARGUMENTS + 8]
    mov r10, [rsp + CONTINUATION_ARGUMENTS + 16]
    mov r8, [rsp + CONTINUATION_ARGUMENTS + 24]
    mov rcx, [rsp + CONTINUATION_RESUME] /* as syscall leaves it */
    lea rsp, [rsp + CONTINUATION_DEPTH]
    .cfi_def_cfa_offset 0
    .cfi_register rip, rcx
    jmp rcx
control_continuation_end:
    .cfi_endproc

    .section .note.GNU-stack, "", @progbits
