/* Defines assembly functions for driver.c.
 *
 * Counting would change the very shapes under test, so the counts come from a second build of the
 * same source with -DCOUNTING. A loop to a function's first byte must use .LNAME_start, which lies
 * after the counter there; a jump to NAME is a call.
 *
 * No address may be left in a register or in `scratch`: it would differ from run to run. */

        .section .note.GNU-stack, "", @progbits
        .text

/* Appends { "name", value } to the table in a section. */
.macro TABLE_ENTRY table, name, value
        .pushsection .rodata
.L\table\()_\name\()_text:
        .asciz "\name"
        .popsection
        .pushsection \table, "aw", @progbits
        .balign 16
.L\table\()_\name:
        .quad .L\table\()_\name\()_text, \value
        .popsection
.endm

.macro FUNCTION name, align=16, cfi=1
        .balign \align
        .type \name, @function
\name:
        .if \cfi
        .cfi_startproc
        .endif
#ifdef COUNTING
        TABLE_ENTRY call_counters, \name, 0
        incq .Lcall_counters_\name+8(%rip)
#endif
.L\name\()_start:
.endm

/* A function that the driver calls. */
.macro CASE name, align=16, cfi=1
        TABLE_ENTRY cases, \name, \name
        FUNCTION \name, \align, \cfi
.endm

.macro END name, cfi=1
        .if \cfi
        .cfi_endproc
        .endif
        .size \name, . - \name
.endm

.macro SAVE register
        push \register
        .cfi_adjust_cfa_offset 8
.endm

.macro RESTORE register
        pop \register
        .cfi_adjust_cfa_offset -8
.endm
