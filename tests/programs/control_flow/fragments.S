/* Functions in several parts, under the names that compilers and BOLT give those. */
#include "../assembly/macros.inc"

.macro PART name
        .type \name, @function
\name:
        .cfi_startproc
.endm

CASE split
        test $1, %dil
        {disp32} jz split.warm
        test $2, %dil
        {disp32} jz split.cold.0
        {disp32} jmp split.__part.1
END split

PART split.warm
        lea 0x1000(%rdi), %rax
        ret
END split.warm

PART split.cold.0
        lea 0x2000(%rdi), %rax
        ret
END split.cold.0

/* The linker has deleted its jump to the next one. */
PART split.__part.1
        lea 0x3000(%rdi), %rax
END split.__part.1

PART split.__part.2
        xor $0x4000, %rax
        ret
END split.__part.2

CASE partly_inlined
        add $0x1000, %rdi
        jmp partly_inlined.part.0
END partly_inlined

FUNCTION partly_inlined.part.0
        lea 0x5000(%rdi), %rax
        ret
END partly_inlined.part.0

CASE rust..cold..path
        lea 0x6000(%rdi), %rax
        ret
END rust..cold..path
