/* Functions with state that is live where a probe runs. The driver checks every register. */
#include "../assembly/macros.inc"

CASE touches_nothing
        nopl 0x100(%rax,%rax)
        nopl 0x100(%rax,%rax)
        ret
END touches_nothing

CASE tail_jump_touches_nothing
        nopl 0x100(%rax,%rax)
        jmp touches_nothing
END tail_jump_touches_nothing

CASE x87_arithmetic
        fld %st(2)
        fsubrp
        fxch %st(3)
        fchs
        ret
END x87_arithmetic

CASE sse_rounding
        cvtsi2sd %rdi, %xmm0
        cvtsi2ss %rsi, %xmm15
        ret
END sse_rounding

/* Capstone 4 cannot decode most of these. */
CASE avx512_at_entry_and_exit
        kmovd %k1, %eax
        vpternlogd $0xca, %zmm17, %zmm30, %zmm2{%k3}
        vpcmpub $1, %ymm16, %ymm17, %k2
        kortestd %k2, %k4
        jz 1f
        vptestnmb %zmm20, %zmm21, %k5
1:      kmovq %k5, %rdx
        ret
END avx512_at_entry_and_exit

CASE avx512_rip_relative
        vpternlogq $0x96, scratch(%rip), %zmm1, %zmm31
        vmovdqu8 %zmm31, scratch+64(%rip){%k1}
        ret
END avx512_rip_relative

/* An immediate follows the displacement, or a 66 prefix comes before it. */
CASE rip_relative_with_immediates
        addw $0x1234, scratch(%rip)
        test $1, %dil
        jz 1f
        pshufd $0x1b, scratch+16(%rip), %xmm3
        ret
1:      test $2, %dil
        jz 2f
        movdqa %xmm5, scratch+32(%rip)
        ret
2:      imul $0x12345, scratch+8(%rip), %rax
        ret
END rip_relative_with_immediates

CASE flags_across_entry_patch
        cmp %edi, %esi
        mov %edx, %eax
        cmc
        seto %al
        setp %ah
        sets %cl
        adc %rdx, %rdx
        ret
END flags_across_entry_patch

CASE flags_after_untaken_tail_jump
        cmp %dil, %sil
        jo touches_nothing
        js touches_nothing
        setp %al
        setz %ah
        adc %rdx, %rdx
        ret
END flags_after_untaken_tail_jump

.macro FILL_RED_ZONE
        .irp slot, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16
        mov %rsi, -8 * \slot(%rsp)
        lea 1(%rsi,%rsi,2), %rsi
        .endr
.endm

.macro READ_RED_ZONE
        .irp slot, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16
        mov -8 * \slot(%rsp), %rsi
        mov %rsi, scratch + 8 * \slot - 8(%rip)
        .endr
.endm

CASE red_zone_after_untaken_tail_jump
        FILL_RED_ZONE
        test $1, %dil
        jz touches_nothing
        READ_RED_ZONE
        ret
END red_zone_after_untaken_tail_jump

CASE red_zone_across_entry_patch
        mov %edi, -4(%rsp)
        xor %edi, %edi
        add -4(%rsp), %eax
        ret
END red_zone_across_entry_patch

/* At a jump with no frame, only its target tells that it is not a tail call. */
CASE flags_and_red_zone_across_indirect_jump
        FILL_RED_ZONE
        lea 1f(%rip), %rcx
        lea 2f(%rip), %r8
        cmp %rdi, %rdx
        cmovp %r8, %rcx
        jmp *%rcx
1:      seto %bl
2:      sets %al
        setc %ah
        mov $0, %ecx
        mov $0, %r8d
        READ_RED_ZONE
        ret
END flags_and_red_zone_across_indirect_jump

FUNCTION compare_arguments
        lea 0x1000(%rdi), %rax
        cmp %dil, %sil
        ret
END compare_arguments

CASE flags_returned_to_caller
        call compare_arguments
        seto %al
        setc %ah
        setz %cl
        sets %ch
        setp %dl
        ret
END flags_returned_to_caller

FUNCTION compare_in_tail_callee
        lea 0x1000(%rdx), %rdi
        jmp compare_wide
END compare_in_tail_callee

FUNCTION compare_wide
        lea 0x1000(%rdi), %rax
        cmp %rdi, %rsi
        ret
END compare_wide

CASE flags_returned_through_tail_jump
        call compare_in_tail_callee
        jc 1f
        seto %al
1:      ret
END flags_returned_through_tail_jump

CASE direction_flag_inside_function
        std
        lea scratch+64(%rip), %rdi
        stosq
        stosq
        mov $0, %edi
        cld
        ret
END direction_flag_inside_function
