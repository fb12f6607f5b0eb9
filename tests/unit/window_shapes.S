/* Functions for windows.c to plan. They never run. */
    .intel_syntax noprefix
    .text

.macro FUNCTION name
    .type shape_\name, @function
shape_\name:
.endm

.macro END name
    .size shape_\name, . - shape_\name
.endm

/* Code that cannot be moved, for further than a short jump reaches. */
.macro WALL
FUNCTION wall\@
    .fill 160, 1, 0xf4
END wall\@
.endm

.macro PADDING bytes
    .fill \bytes, 1, 0xcc
.endm

    WALL
FUNCTION plain
    mov eax, 1
    add eax, edi
    mov ecx, 2
    ret
END plain
    WALL

FUNCTION padded
    mov eax, 1
    add eax, edi
    ret
END padded
    PADDING 4
    WALL

FUNCTION marked
    endbr64
    mov eax, 1
    ret
END marked
    PADDING 4
    WALL

FUNCTION calling
    push rbx
    call shape_plain
    pop rbx
    ret
END calling
    PADDING 4
    WALL

FUNCTION long_tail_jump
    mov eax, 1
    add eax, edi
    {disp32} jmp shape_plain
END long_tail_jump
    WALL

FUNCTION near_padding
    xor eax, eax
    ret
END near_padding
FUNCTION padding_owner
    hlt
END padding_owner
    PADDING 8
    WALL

FUNCTION joined_exit
    mov eax, 1
    syscall
    mov ecx, 2
    jz 1f
    inc eax
1:  ret
END joined_exit
    WALL

FUNCTION long_run
    xor eax, eax
    syscall
    movabs rcx, 0x1122334455667788
    movabs rdx, 0x1122334455667788
    syscall
    ret
END long_run
    PADDING 4
    WALL

FUNCTION borrower
    xor eax, eax
    ret
END borrower
FUNCTION lender
    movabs rcx, 0x1122334455667788
    movabs rdx, 0x1122334455667788
    hlt
END lender
    WALL

FUNCTION tight_exit
    mov eax, 1
    syscall
    ret
END tight_exit
    WALL

FUNCTION one_byte
    ret
END one_byte
    WALL

FUNCTION overlapping
    mov eax, 1
    jz 1f + 1
1:  mov eax, 0xc3c3c3c3
    ret
END overlapping
    WALL

FUNCTION undecodable
    mov eax, 1
    .byte 0x06
    ret
END undecodable
    WALL

    .section .note.GNU-stack, "", @progbits
