/* Ordinary C whose machine code is awkward to patch in place. */
#include "../counted.h"

#include <alloca.h>

enum {
    ROUNDS = 5000
};

/* Only an optimised build turns the calls into jumps, which need no stack. */
#ifdef __OPTIMIZE__
enum {
    TAIL_CALLS = 1000000
};
#else
enum {
    TAIL_CALLS = 10000
};
#endif

COUNTED static long recurse(long depth)
{
    COUNT();
    long below = depth > 1 ? recurse(depth - 1) : 0;
    KEEP_FRAME();
    return below + depth;
}

COUNTED static void *recurse_deeply(void *unused)
{
    COUNT();
    printf("%ld\n", recurse(200000));
    return unused;
}

SCENARIO(deep_recursion)
{
    join_thread(start_thread_with_stack(recurse_deeply, 32UL << 20));
}

static long tail_direct(long left, long sum);
static long (*volatile tail_pointer)(long, long) = tail_direct;

COUNTED static long tail_indirect(long left, long sum)
{
    COUNT();
    return tail_pointer(left, sum + 3);
}

COUNTED static long tail_conditional(long left, long sum)
{
    COUNT();
    return left % 3 ? tail_indirect(left, sum) : tail_direct(left, sum ^ left);
}

COUNTED static long tail_direct(long left, long sum)
{
    COUNT();
    return left ? tail_conditional(left - 1, sum + left) : sum;
}

COUNTED static long tail_into_libc(const char *digits)
{
    COUNT();
    return strtol(digits, NULL, 10);
}

SCENARIO(tail_calls)
{
    long sum = tail_direct(TAIL_CALLS, 0);
    for (int i = 0; i < ROUNDS; i++)
        sum += tail_into_libc("42");
    printf("%ld\n", sum);
}

/* A leaf: the array lives in the red zone while the table jump is taken. */
COUNTED static long leaf_switch(long selector, long value)
{
    COUNT();
    volatile long slots[4] = {value, value + 1, value * 3, ~value};
    switch (selector) {
    case 0:
        return slots[0];
    case 1:
        return slots[1] * 7;
    case 2:
        slots[2] += 5;
        __attribute__((fallthrough));
    case 3:
        return slots[2] - slots[0];
    case 4:
        return value;
    case 5:
        return slots[3] >> 2;
    case 7:
        return slots[1] ^ slots[3];
    default:
        return 0;
    }
}

/* No bounds check tells how long this table is, and its cases are tail calls. */
COUNTED static long unchecked_switch(long selector, long value)
{
    COUNT();
    switch (selector) {
    case 0:
        return leaf_switch(1, value);
    case 1:
        return tail_pointer(2, value);
    case 2:
        return value;
    case 3:
        return recurse(2);
    case 4:
        return -value;
    case 5:
        return tail_into_libc("7");
    default:
        __builtin_unreachable();
    }
}

SCENARIO(jump_tables)
{
    long sum = 0;
    for (long i = 0; i < ROUNDS; i++)
        sum += leaf_switch(i % 9, i) + unchecked_switch(i % 6, i);
    printf("%ld\n", sum);
}

COUNTED static long goto_by_address(const char *code, long value)
{
    COUNT();
    static const void *const labels[] = {&&stop, &&add, &&twice, &&nothing};
    volatile long saved = value;
    goto *labels[*code++ & 3];
add:
    value += saved;
nothing:
    goto *labels[*code++ & 3];
twice:
    value *= 2;
    goto *labels[*code++ & 3];
stop:
    return value;
}

/* The table holds differences of labels, so no relocation gives the targets away. */
#ifndef LABELS_IN_SEVERAL_SECTIONS
COUNTED static long goto_by_difference(const char *code, long value)
{
    COUNT();
    static const int offsets[] = {(int)(&&stop - &&add), 0, (int)(&&twice - &&add),
                                  (int)(&&nothing - &&add)};
    volatile long saved = value;
    goto *(&&add + offsets[*code++ & 3]);
add:
    value += saved;
nothing:
    goto *(&&add + offsets[*code++ & 3]);
twice:
    value *= 2;
    goto *(&&add + offsets[*code++ & 3]);
stop:
    return value;
}
#else
#define goto_by_difference goto_by_address
#endif

static void interpret_with(long (*interpreter)(const char *, long))
{
    static const char code[] = "1232113320";
    long sum = 0;
    for (long i = 0; i < ROUNDS; i++)
        sum += interpreter(code + i % 10, i);
    printf("%ld\n", sum);
}

SCENARIO(computed_goto)
{
    interpret_with(goto_by_address);
}

SCENARIO(label_differences)
{
    interpret_with(goto_by_difference);
}

__attribute__((cold)) COUNTED static long rare_event(long value)
{
    COUNT();
    return value / 3;
}

/* gcc moves the rare branches to a fragment, which returns, tail-calls and jumps back. */
COUNTED static long with_cold_part(long value)
{
    COUNT();
    if (value % 17 == 0)
        return rare_event(value) + 1;
    if (value % 19 == 0)
        return rare_event(value + 2);
    if (value % 23 == 0)
        value += rare_event(value);
    if (value < 0)
        abort();
    return (long)(scramble(value) >> 50);
}

SCENARIO(cold_parts)
{
    long sum = 0;
    for (long i = 0; i < ROUNDS; i++)
        sum += with_cold_part(i);
    printf("%ld\n", sum);
}

/* Optimised, the loop starts at the first byte. A COUNT() would come before it. */
COUNTED static void count_down(volatile long *left)
{
    while (--*left > 0)
        ;
}

SCENARIO(loop_at_entry)
{
    for (long i = 0; i < ROUNDS; i++) {
        long left = i % 7;
        count_down(&left);
        REQUIRE(left <= 0);
    }
    claim_calls("count_down", ROUNDS);
}

COUNTED static long with_dynamic_frame(long size)
{
    COUNT();
    _Alignas(128) volatile char aligned[128];
    volatile char *bytes = alloca(size + 1);
    aligned[0] = bytes[size] = (char)(scramble(size) >> 58);
    return aligned[0] + bytes[size];
}

SCENARIO(dynamic_frames)
{
    long sum = 0;
    for (long i = 0; i < ROUNDS; i++)
        sum += with_dynamic_frame(i);
    printf("%ld\n", sum);
}

SCENARIO(everything)
{
    scenario_tail_calls();
    scenario_jump_tables();
    scenario_computed_goto();
    scenario_label_differences();
    scenario_cold_parts();
    scenario_loop_at_entry();
    scenario_dynamic_frames();
}

SCENARIO_MAIN()
