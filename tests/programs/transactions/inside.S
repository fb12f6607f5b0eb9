/* A leaf with live flags and red zone at each of its instructions: 3 if a < b, plus a and b. */
    .intel_syntax noprefix
    .text
    .globl delicate
    .type delicate, @function
delicate:
    .cfi_startproc
    mov [rsp - 8], rdi          /* +0x0 */
    mov [rsp - 128], rsi        /* +0x5 */
    mov eax, 0                  /* +0xa */
    mov ecx, 3                  /* +0xf */
    cmp rdi, rsi                /* +0x14 */
    mov rdx, [rsp - 8]          /* +0x17 */
    cmovl rax, rcx              /* +0x1c */
    add rax, rdx                /* +0x20 */
    add rax, [rsp - 128]        /* +0x23 */
    ret                         /* +0x28 */
    .cfi_endproc
    .size delicate, . - delicate
    .p2align 4
    .section .note.GNU-stack, "", @progbits
