/* 40,000 small functions, a table of them, and its length. */
#define LEAF_COUNT 40000

    .macro leaf
    .text
    .p2align 4
    .type leaf_\@, @function
leaf_\@:
    .cfi_startproc
    lea 0x1000(%rdi), %rax
    ret
    .cfi_endproc
    .size leaf_\@, . - leaf_\@
    .data
    .quad leaf_\@
    .endm

    .data
    .p2align 3
    .globl leaf_count, leaves
leaf_count:
    .quad LEAF_COUNT
leaves:
    .rept LEAF_COUNT
    leaf
    .endr

    .section .note.GNU-stack, "", @progbits
