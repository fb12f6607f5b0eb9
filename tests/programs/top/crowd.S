/* 40,000 functions, each called twenty times a second. */
    .altmacro
    .macro define number
    .type crowd_\number, @function
crowd_\number:
    .cfi_startproc
    movabs $\number, %rax
    movabs $\number, %rdx
    ret
    .cfi_endproc
    .size crowd_\number, . - crowd_\number
    .endm

    .macro invoke number
    call crowd_\number
    .endm

    .macro for_each action
    .set index, 0
    .rept 40000
    \action %index
    .set index, index + 1
    .endr
    .endm

    .text
    for_each define

    .globl main
    .type main, @function
main:
    .cfi_startproc
    push %rax
    .cfi_adjust_cfa_offset 8
1:  for_each invoke
    mov $50000, %edi
    call usleep@PLT
    jmp 1b
    .cfi_endproc
    .size main, . - main

    .section .note.GNU-stack, "", @progbits
