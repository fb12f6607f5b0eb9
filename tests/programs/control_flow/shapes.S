/* Shapes that break a patcher which overwrites five bytes at the entry and at each exit.
 * Every register holds a random value on entry. */
#include "../assembly/macros.inc"

FUNCTION plain_callee
        lea 0x1234(%rax,%rdi,2), %rax
        xor %rsi, %rax
        ret
END plain_callee

FUNCTION other_callee
        lea 0x4321(%rdx,%rsi,4), %rax
        not %rax
        ret
END other_callee

CASE ret_is_branch_target
        test $1, %dil
        jz 1f
        add %rsi, %rax
1:      ret
END ret_is_branch_target

/* No padding follows the rets, and the next byte is a branch target too. */
CASE rets_between_branch_targets
        mov %edi, %ecx
        and $3, %ecx
        jz 1f
        dec %ecx
        jz 2f
        dec %ecx
        jz 3f
        inc %eax
1:      ret
2:      ret
3:      lea 0x1000(%rsi,%rdi), %rax
        ret
END rets_between_branch_targets

CASE short_conditional_tail_jumps
        test $1, %dil
        jz short_tail_target
        test $2, %dil
        jz short_tail_target
        ret
END short_conditional_tail_jumps

FUNCTION short_tail_target
        lea 0x100(%rdi,%rsi), %rax
        ret
END short_tail_target

CASE only_a_short_jump
        jmp short_tail_target
END only_a_short_jump

CASE loop_to_entry
        add %rdi, %rax
        shr $9, %rdi
        jnz .Lloop_to_entry_start
        ret
END loop_to_entry

CASE loop_into_prologue
        xor %eax, %eax
1:      add %edi, %eax
        shr $9, %rdi
        jnz 1b
        ret
END loop_into_prologue

CASE loop_to_second_byte
        SAVE %rbx
1:      inc %eax
        shr $9, %rdi
        jnz 1b
        RESTORE %rbx
        ret
END loop_to_second_byte

/* These two instructions have no 32-bit form to be moved into. */
CASE loop_and_jrcxz
        and $3, %ecx
        jrcxz 2f
1:      inc %eax
        loop 1b
2:      ret
END loop_and_jrcxz

CASE call_first
        call plain_callee
        ret
END call_first

/* The return address is the third byte. */
FUNCTION short_call_first
        call *%r11
        add $0x12345, %rax
        ret
END short_call_first

/* The operand moves when a return address is pushed before it is read. */
FUNCTION stack_call_first
        call *8(%rsp)
        add $0x12345, %rax
        ret
END stack_call_first

CASE indirect_call_first
        lea plain_callee(%rip), %r11
        call short_call_first
        SAVE %r11
        call stack_call_first
        RESTORE %r11
        xor %r11d, %r11d
        ret
END indirect_call_first

FUNCTION read_return_address
        mov (%rsp), %rax
        nop
        ret
END read_return_address

CASE return_address_of_first_call
        call read_return_address
1:      lea 1b(%rip), %rcx
        sub %rcx, %rax
        xor %ecx, %ecx
        ret
END return_address_of_first_call

CASE call_to_next_instruction
        call 1f
        .cfi_adjust_cfa_offset 8
1:      RESTORE %rax
        lea 1b(%rip), %rcx
        sub %rcx, %rax
        xor %ecx, %ecx
        ret
END call_to_next_instruction

/* One call passes through thousands of tail jumps: direct, conditional, by register and by memory. */
CASE endless_tail_jumps
        and $0x1ff, %edi
        cmp $0, %sil
        jne tail_direct
        test $0x100, %esi
        jnz tail_direct
        or $0x4000, %edi
        jmp tail_direct
END endless_tail_jumps

FUNCTION tail_direct
        add %rdi, %rax
        jmp tail_conditional
END tail_direct

FUNCTION tail_conditional
        dec %rdi
        jg tail_by_register
        xor %r11d, %r11d
        ret
END tail_conditional

FUNCTION tail_by_register
        lea tail_by_memory(%rip), %r11
        jmp *%r11
END tail_by_register

FUNCTION tail_by_memory
        jmp *tail_slot(%rip)
END tail_by_memory

        .pushsection .data
tail_slot:
        .quad tail_direct
        .popsection

/* One jump is a tail call for some inputs and stays inside the function for others. */
CASE table_of_labels_and_functions
        and $3, %edi
        lea 3f(%rip), %rcx
        mov (%rcx,%rdi,8), %r11
        mov $0, %ecx
        mov %r11, -8(%rsp)
        mov $0, %r11d
        jmp *-8(%rsp)
1:      inc %eax
2:      ret
        .pushsection .data.rel.ro, "aw"
3:      .quad 1b, plain_callee, 2b, other_callee
        .popsection
END table_of_labels_and_functions

CASE table_targets_next_to_exits
        and $3, %edi
        lea 5f(%rip), %rcx
        movslq (%rcx,%rdi,4), %rdi
        add %rcx, %rdi
        xor %ecx, %ecx
        jmp *%rdi
1:      inc %eax
2:      inc %edx
3:      inc %esi
4:      xor %edi, %edi
        ret
        .pushsection .rodata
        .balign 4
5:      .long 1b - 5b, 2b - 5b, 3b - 5b, 4b - 5b
        .popsection
END table_targets_next_to_exits

/* The target is computed, as in an unrolled loop, so there is no table to find. */
CASE jump_by_arithmetic
        and $3, %edi
        lea 1f(%rip), %rcx
        lea (%rcx,%rdi,2), %rcx
        jmp *%rcx
1:      inc %eax
        inc %edx
        inc %esi
        xor %ecx, %ecx
        ret
END jump_by_arithmetic

CASE cold_fragment
        SAVE %rbx
        test $1, %dil
        jnz cold_fragment.cold
        add %rsi, %rax
.Lback_from_cold:
        RESTORE %rbx
        ret
END cold_fragment

/* Without a frame, its unwind table looks like that of a function. */
CASE frameless_cold_fragment
        test $1, %dil
        jnz frameless_cold_fragment.cold
        add %rsi, %rax
.Lback_from_frameless:
        inc %eax
        ret
END frameless_cold_fragment

        .pushsection .text.unlikely, "ax", @progbits
        .type cold_fragment.cold, @function
cold_fragment.cold:
        .cfi_startproc
        .cfi_def_cfa_offset 16
        test $2, %dil
        jnz .Lback_from_cold
        RESTORE %rbx
        test $4, %dil
        jnz plain_callee
        ret
END cold_fragment.cold

        .type frameless_cold_fragment.cold, @function
frameless_cold_fragment.cold:
        .cfi_startproc
        test $2, %dil
        jnz .Lback_from_frameless
        ret
END frameless_cold_fragment.cold
        .popsection

CASE tiny_packed_functions
        call three_bytes
        call four_bytes
        call two_bytes
        call five_bytes
        ret
END tiny_packed_functions

FUNCTION three_bytes, 32
        inc %eax
        ret
END three_bytes

FUNCTION four_bytes, 1
        add %rax, %rdx
        ret
END four_bytes

FUNCTION two_bytes, 1
        jmp three_bytes
END two_bytes

FUNCTION five_bytes, 1
        lea 1(%rdx), %rsi
        ret
END five_bytes

CASE one_byte_padded
        ret
END one_byte_padded

CASE one_byte_between_functions
        call one_byte_packed
        call after_one_byte
        ret
END one_byte_between_functions

FUNCTION one_byte_packed, 1
        ret
END one_byte_packed

FUNCTION after_one_byte, 1
        lea 0x1000(%rsi), %rax
        ret
END after_one_byte

/* The nops look like dead padding, but they run. */
CASE falls_into_next_function
        lea 0x1000(%rsi), %rdi
END falls_into_next_function

FUNCTION fallen_into
        lea 0x1000(%rdi), %rax
        ret
END fallen_into

CASE jumps_into_other_function
        test $1, %dil
        jz entered_in_the_middle
        test $2, %dil
        jz .Lthird_byte
        jmp .Lshared_ret
END jumps_into_other_function

FUNCTION entered_in_the_middle
        inc %eax
.Lthird_byte:
        lea 0x1000(%rax,%rsi), %rax
        inc %edx
.Lshared_ret:
        ret
END entered_in_the_middle

/* glibc skips a lock prefix like this. */
CASE jump_into_instruction
        lea scratch(%rip), %rcx
        test $1, %dil
        jz 1f
        lock
1:      incl (%rcx)
        xor %ecx, %ecx
        ret
END jump_into_instruction

/* The data decodes as rets and a jump. */
CASE data_inside_function
        mov 1f(%rip), %rax
        add 1f+8(%rip), %rax
        jmp 2f
1:      .quad 0xc3c3c3c3c3c3c3c3, 0x0f0f0f00000001e9
2:      xor %rdi, %rax
        ret
END data_inside_function

/* The data looks like padding that is free to use. */
CASE data_after_function
        mov 1f(%rip), %rax
        test $1, %dil
        jz 2f
        add 1f+8(%rip), %rax
2:      ret
END data_after_function
1:      .quad 0x9090909090909090, 0xcccccccccccccccc

CASE without_unwind_table, cfi=0
        push %rbx
        mov %rdi, %rbx
        call plain_callee
        add %rbx, %rax
        pop %rbx
        ret
END without_unwind_table, cfi=0

FUNCTION pops_its_argument
        mov 8(%rsp), %rax
        ret $8
END pops_its_argument

CASE prefixed_exits
        endbr64
        SAVE %rdi
        call pops_its_argument
        .cfi_adjust_cfa_offset -8
        test $1, %dil
        jz 1f
        add $0x12345, %rax
        .byte 0xf3, 0xc3 /* rep ret */
1:      test $2, %dil
        jz 2f
        add $0x54321, %rax
        .byte 0xf2, 0xc3 /* bnd ret */
2:      add $0x11111, %rax
        .byte 0xf2 /* bnd */
        jmp plain_callee
END prefixed_exits

CASE ret_as_jump
        lea plain_callee(%rip), %r11
        SAVE %r11
        mov $0, %r11d
        ret
END ret_as_jump

CASE syscall_next_to_exit
        mov $102, %eax /* getuid */
        syscall
        xor %ecx, %ecx
        xor %r11d, %r11d
        ret
END syscall_next_to_exit
