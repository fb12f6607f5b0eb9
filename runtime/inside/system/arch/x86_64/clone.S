/* int64_t system_clone(uint64_t flags, void *stack, void (*entry)(void *), void *argument) */
#include <sys/syscall.h>

    .intel_syntax noprefix
    .text
    .globl system_clone
    .hidden system_clone
    .type system_clone, @function
system_clone:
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
    .size system_clone, . - system_clone

    .section .note.GNU-stack, "", @progbits
