/* void call_with_state(void (*function)(void))
 *
 * Loads every register from `machine`, calls the function and stores every register back. */
#include "macros.inc"

/* The offsets of struct machine in driver.c. */
#define VECTORS machine
#define GENERAL machine + 2048
#define MASKS machine + 2168
#define X87 machine + 2232
#define MXCSR machine + 2280
#define X87_CONTROL machine + 2284
#define X87_STATUS machine + 2286

.macro MOVE store, instruction, register, address
        .if \store
        \instruction %\register, \address(%rip)
        .else
        \instruction \address(%rip), %\register
        .endif
.endm

.macro MOVE_EACH store, instruction, prefix, base, size, names:vararg
        .set .Loffset, 0
        .irp name, \names
        MOVE \store, \instruction, \prefix\name, (\base+.Loffset)
        .set .Loffset, .Loffset + \size
        .endr
.endm

#define LOW 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#define HIGH 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31

.macro MOVE_ALL store
        MOVE_EACH \store, movq, r, (GENERAL), 8, ax, bx, cx, dx, si, di, bp, 8, 9, 10, 11, 12, 13, 14, 15
        cmpl $32, vector_bytes(%rip)
        ja 2f
        je 1f
        MOVE_EACH \store, movdqu, xmm, (VECTORS), 64, LOW
        jmp 3f
1:      MOVE_EACH \store, vmovdqu, ymm, (VECTORS), 64, LOW
        jmp 3f
2:      MOVE_EACH \store, vmovdqu64, zmm, (VECTORS), 64, LOW, HIGH
        MOVE_EACH \store, kmovq, k, (MASKS), 8, 0, 1, 2, 3, 4, 5, 6, 7
3:
.endm

        .globl call_with_state
FUNCTION call_with_state
        .irp register, %rbx, %rbp, %r12, %r13, %r14, %r15, %rdi
        SAVE \register
        .endr
        fninit
        fldcw X87_CONTROL(%rip)
        ldmxcsr MXCSR(%rip)
        .irp slot, 0, 1, 2, 3, 4, 5
        fildq X87 + 8 * \slot(%rip)
        .endr
        MOVE_ALL 0
        call *(%rsp)
        MOVE_ALL 1
        fnstsw X87_STATUS(%rip)
        fnstcw X87_CONTROL(%rip)
        stmxcsr MXCSR(%rip)
        .irp slot, 5, 4, 3, 2, 1, 0
        fistpq X87 + 8 * \slot(%rip)
        .endr
        fninit
        movl $0x1f80, (%rsp)
        ldmxcsr (%rsp)
        .irp register, %rdi, %r15, %r14, %r13, %r12, %rbp, %rbx
        RESTORE \register
        .endr
        ret
END call_with_state
