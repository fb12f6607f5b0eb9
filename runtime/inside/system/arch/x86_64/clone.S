/* int64_t arch_clone(uint64_t flags, void *stack, void (*entry)(void *), void *argument) */
#include <sys/syscall.h>

    .intel_syntax noprefix
    .text
    .globl arch_clone
    .hidden arch_clone
    .type arch_clone, @function
arch_clone:
    .cfi_startproc
    mov r9, rdx                 /* entry and argument survive the call in both tasks */
    mov r8, rcx
    xor edx, edx
    xor r10d, r10d
    mov eax, SYS_clone
    syscall
    test rax, rax
    jz 1f
    ret
1:  .cfi_undefined rip
    mov rdi, r8
    call r9
    xor edi, edi
    mov eax, SYS_exit
    syscall
    .cfi_endproc
    .size arch_clone, . - arch_clone

    .section .note.GNU-stack, "", @progbits
