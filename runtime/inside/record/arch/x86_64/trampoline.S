/* Every stub's way into the slow path. The C code behind it is built to use general registers
 * only, so saving the ones that the ABI leaves to the caller preserves the whole machine state
 * except the flags. The layout is struct stub_call in stub_call.h. */
    .intel_syntax noprefix
    .text
    .globl slow_path_trampoline
    .hidden slow_path_trampoline
    .type slow_path_trampoline, @function
    .p2align 4
slow_path_trampoline:
    .cfi_startproc
    .cfi_def_cfa_offset 16      /* the request word is ours to pop, so it is part of this frame */
    .cfi_offset rip, -16
    .irp register, r11, r10, r9, r8, rcx, rdx, rsi, rdi, rax, rbp
    push \register
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset \register, 0
    .endr
    mov rbp, rsp
    .cfi_def_cfa_register rbp
    mov rdi, rsp
    and rsp, -16
    call slow_path_enter
    test al, al
    mov rsp, rbp
    .cfi_def_cfa_register rsp
    .irp register, rbp, rax, rdi, rsi, rdx, rcx, r8, r9, r10, r11
    pop \register
    .cfi_adjust_cfa_offset -8
    .cfi_restore \register
    .endr
    ret 8
    .cfi_endproc
    .size slow_path_trampoline, . - slow_path_trampoline

    .section .note.GNU-stack, "", @progbits
