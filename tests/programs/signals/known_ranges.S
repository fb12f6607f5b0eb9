/* Code that a signal handler knows by the labels around it. */
        .section .note.GNU-stack, "", @progbits
        .text

.macro LABEL name
        .globl \name
        .hidden \name
\name:
.endm

.macro BEGIN name
        .type \name, @function
        LABEL \name
        .cfi_startproc
.endm

.macro END name
        .cfi_endproc
        .size \name, . - \name
.endm

.macro WORK
        lea 0x1000(%rdi), %rax
        xor $0x2000, %rax
        add %rdi, %rax
.endm

/* As libc's cancellable system call: from the first byte to just after the syscall. */
        .balign 16
BEGIN until_syscall
LABEL until_syscall_start
        WORK
        mov $39, %eax
        syscall
        nop
LABEL until_syscall_end
        ret
END until_syscall

        .balign 16
BEGIN after_endbr
        endbr64
LABEL after_endbr_start
        WORK
LABEL after_endbr_end
        ret
END after_endbr

        .balign 16
BEGIN whole
LABEL whole_start
        WORK
        ret
END whole
LABEL whole_end

        .balign 16
BEGIN in_table
LABEL in_table_start
        WORK
LABEL in_table_end
        ret
END in_table

/* Both bounds are also the addresses of functions. */
        .balign 16
BEGIN two_functions
LABEL two_functions_start
        WORK
        jmp second_function
END two_functions
BEGIN second_function
        WORK
        ret
END second_function
LABEL two_functions_end

BEGIN bystander
        WORK
        ret
END bystander
