/* Functions that are one tail jump, whatever the compiler's options. */
    .macro wrapper name, target
    .globl \name
    .type \name, @function
    .p2align 4
\name:
    .cfi_startproc
    jmp \target
    .cfi_endproc
    .size \name, . - \name
    .endm

    .text
    wrapper tail_direct, spin
    wrapper tail_plt, library_spin@PLT
    wrapper tail_twice, tail_direct
    .p2align 4

    .section .note.GNU-stack, "", @progbits
