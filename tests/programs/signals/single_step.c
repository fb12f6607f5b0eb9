/* Uses the trap flag to run a signal handler after every instruction of a probed call. */
#include "../counted.h"
#include "stepping.h"

#include <execinfo.h>
#include <setjmp.h>

enum {
    CALLS_FOR_TWO_FOLDS = 150, /* of stepped_caller, which makes 8 of a ring's 512 records */
    DENSE_STEPS = 300,
};

static volatile long steps;

COUNTED static unsigned long stepped_tail_caller(unsigned long value)
{
    COUNT();
    return scramble(value + 1);
}

COUNTED static unsigned long stepped_caller(unsigned long value)
{
    COUNT();
    return stepped_tail_caller(value) + scramble(value);
}

static void step_through_calls(void (*handler)(int), int calls)
{
    handle_signal(SIGTRAP, handler, 0);
    unsigned long value = stepped_caller(0);
    start_stepping();
    for (int i = 0; i < calls; i++)
        value = stepped_caller(value);
    stop_stepping();
    REQUIRE(steps > calls);
    printf("%lx\n", value);
}

static void *address_in_main;
static volatile long broken_backtraces;

COUNTED static void on_step_unwind(int number)
{
    (void)number;
    void *frames[64];
    int count = backtrace(frames, LENGTH(frames));
    steps++;
    for (int i = 0; i < count; i++)
        if (frames[i] == address_in_main)
            return;
    if (broken_backtraces++ < 5)
        backtrace_symbols_fd(frames, count, STDERR_FILENO);
}

static void unwind_at_each_step(void *return_address, int calls)
{
    void *frame;
    backtrace(&frame, 1); /* loads libgcc_s, which a handler must not do */
    address_in_main = return_address;
    step_through_calls(on_step_unwind, calls);
    REQUIRE(broken_backtraces == 0);
}

SCENARIO(unwind)
{
    unwind_at_each_step(__builtin_return_address(0), 10);
}

SCENARIO(unwind_in_fold)
{
    unwind_at_each_step(__builtin_return_address(0), CALLS_FOR_TWO_FOLDS);
}

/* It is too short for a jump and has no padding, so its jump goes to the bytes after its neighbour,
 * for which the compiler's tables have no rules. */
int cramped(int value);
__asm__(".pushsection .text; .balign 16; .type cramped, @function; cramped: .cfi_startproc;"
        "mov %edi, %eax; ret; .cfi_endproc; .size cramped, . - cramped;"
        ".type neighbour, @function; neighbour: .cfi_startproc; mov $1, %eax; ret; .cfi_endproc;"
        ".size neighbour, . - neighbour; .balign 64; .popsection");

SCENARIO(unwind_in_spare_bytes)
{
    unwind_at_each_step(__builtin_return_address(0), 1);
    start_stepping();
    const int value = cramped(7);
    stop_stepping();
    REQUIRE(value == 7 && broken_backtraces == 0);
    puts("calls cramped 1");
}

COUNTED static void on_step_call(int number)
{
    (void)number;
    if (steps++ % 13 == 0)
        stepped_caller(0);
}

SCENARIO(call)
{
    step_through_calls(on_step_call, 20);
}

SCENARIO(call_in_fold)
{
    step_through_calls(on_step_call, 2 * CALLS_FOR_TWO_FOLDS);
}

static sigjmp_buf landing;
static volatile long jump_at_step, abandoned_started, abandoned_entered;

COUNTED static void abandoned_call(void)
{
    abandoned_entered++;
}

COUNTED static void on_step_jump(int number)
{
    COUNT();
    (void)number;
    if (++steps == jump_at_step)
        siglongjmp(landing, 1);
}

/* Leaves the call at its first instruction, then at its second, and so on to its end. Deep in the
 * slow path it advances by `stride`. */
static void jump_out_at_steps(long stride)
{
    handle_signal(SIGTRAP, on_step_jump, 0);
    sigsetjmp(landing, 1);
    scramble_times(10);
    steps = 0;
    jump_at_step += jump_at_step < DENSE_STEPS ? 1 : stride;
    abandoned_started++;
    start_stepping();
    abandoned_call();
    stop_stepping();
    claim_calls_between("abandoned_call", abandoned_entered, abandoned_started);
    printf("%lx\n", scramble_times(50000));
}

SCENARIO(jump)
{
    jump_out_at_steps(11);
}

SCENARIO(jump_everywhere)
{
    jump_out_at_steps(1);
}

volatile int debugger_may_stop;

/* A breakpoint set by gdb would be a foreign patch, so the program stops itself. */
SCENARIO(under_debugger)
{
    unsigned long value = stepped_caller(0);
    __asm__ volatile("int3");
    stepped_caller(value);
    debugger_may_stop = 1;
}

SCENARIO(under_sampler)
{
    printf("%lx\n", scramble_times(10000000));
}

SCENARIO_MAIN()
