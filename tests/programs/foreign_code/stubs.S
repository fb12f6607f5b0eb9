/* Linkage stubs that pass for functions, and functions that look like stubs. */
#include "../assembly/macros.inc"

        .data
slot:   .quad destination
state:  .quad .Lresumed
        .text

FUNCTION destination
        lea 0x1234(%rdi,%rsi,2), %rax
        ret
END destination

/* The runtime that owns these finds the slot, and the number after it, by reading them. */
.macro STUB name, cfi, prefix:vararg
        .type \name, @function
\name:
        .if \cfi
        .cfi_startproc
        .endif
        \prefix
        jmp *slot(%rip)
        .long 0x2ca36
        END \name, \cfi
.endm

.Lstubs:
STUB stub_plain, 0
STUB stub_with_frame_entry, 1
STUB stub_for_ibt, 0, endbr64
STUB stub_with_index, 0, mov $7, %r11d
.Lstubs_end:

CASE calls_and_reads_stubs
        SAVE %rbx
        call stub_plain
        call stub_with_frame_entry
        call stub_for_ibt
        call stub_with_index
        mov first_stub(%rip), %rbx
        xor %ecx, %ecx
1:      imul $31, %rax, %rax
        cmpb $0xff, (%rbx,%rcx)
        sete %dl
        add %dl, %al
        inc %ecx
        cmp $.Lstubs_end - .Lstubs, %ecx
        jb 1b
        RESTORE %rbx
        ret
END calls_and_reads_stubs

        .data
first_stub:
        .quad .Lstubs
        .text

CASE ends_in_stub
        add $0x1000, %rdi
        jmp stub_plain
END ends_in_stub

CASE only_jumps_through_pointer
        jmp *slot(%rip)
END only_jumps_through_pointer

CASE only_jumps_through_got
        jmp *labs@GOTPCREL(%rip)
END only_jumps_through_got

CASE starts_with_computed_goto
        jmp *state(%rip)
.Lresumed:
        lea 0x4321(%rdi), %rax
        ret
END starts_with_computed_goto
