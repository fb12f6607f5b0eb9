/* Probed signal handlers that interrupt probed code. */
#include "../counted.h"

#include <execinfo.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <sys/time.h>

static long signals_left, calls_per_signal;

/* Each handler asks for the next signal, so a slow machine still makes progress. */
static bool request_signal(void)
{
    long left = __atomic_sub_fetch(&signals_left, 1, __ATOMIC_SEQ_CST);
    struct itimerval timer = {.it_value.tv_usec = 10 + left % 23};
    return left > 0 && setitimer(ITIMER_REAL, &timer, NULL) == 0;
}

static volatile sig_atomic_t finished;

COUNTED static void on_timer_work(int number)
{
    COUNT();
    (void)number;
    scramble_times(calls_per_signal);
    finished = !request_signal();
}

/* Asks first, so that the next signal interrupts this handler. */
COUNTED static void on_timer_nest(int number)
{
    COUNT();
    (void)number;
    if (!request_signal())
        finished = true;
    scramble_times(calls_per_signal);
}

COUNTED static void *work_until_finished(void *unused)
{
    COUNT();
    unsigned long expected = scramble_times(20);
    while (!finished)
        REQUIRE(scramble_times(20) == expected);
    return unused;
}

static void start_signals(void (*handler)(int), int flags, long signals, long calls)
{
    signals_left = signals + 1;
    calls_per_signal = calls;
    handle_signal(SIGALRM, handler, flags | SA_RESTART);
    REQUIRE(request_signal());
}

SCENARIO(high_rate)
{
    start_signals(on_timer_work, 0, 2000, 3);
    work_until_finished(NULL);
}

SCENARIO(thousands_of_calls)
{
    start_signals(on_timer_work, 0, 100, 20000);
    work_until_finished(NULL);
}

SCENARIO(nested)
{
    start_signals(on_timer_nest, SA_NODEFER, 200, 3000);
    work_until_finished(NULL);
}

enum {
    ALTERNATE_STACK = 32 * 1024,
    PAGE = 4096
};

static void work_with_alternate_stack(void *memory)
{
    stack_t stack = {.ss_sp = memory, .ss_size = ALTERNATE_STACK};
    REQUIRE(sigaltstack(&stack, NULL) == 0);
    start_signals(on_timer_work, SA_ONSTACK, 1000, 300);
    work_until_finished(NULL);
}

SCENARIO(alternate_stack_below)
{
    static char memory[ALTERNATE_STACK];
    work_with_alternate_stack(memory);
}

/* The handler's frames lie above the interrupted ones, as they would after a longjmp. */
SCENARIO(alternate_stack_above)
{
    char memory[ALTERNATE_STACK];
    work_with_alternate_stack(memory);
}

COUNTED static void *work_briefly(void *unused)
{
    COUNT();
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    scramble_times(100);
    return unused;
}

/* Only the short threads take the signal, also while they end. */
SCENARIO(in_short_threads)
{
    sigset_t alarm;
    sigemptyset(&alarm);
    sigaddset(&alarm, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &alarm, NULL);
    start_signals(on_timer_work, 0, 500, 3);
    while (!finished)
        join_thread(start_thread_on(work_briefly, NULL));
}

static sigjmp_buf landing;
static volatile long abandoned_begun, abandoned_entered;

COUNTED static void abandoned_call(void)
{
    abandoned_entered++;
}

COUNTED static void on_timer_jump(int number)
{
    COUNT();
    (void)number;
    siglongjmp(landing, 1);
}

SCENARIO(siglongjmp)
{
    signals_left = 2001;
    handle_signal(SIGALRM, on_timer_jump, 0);
    sigsetjmp(landing, 1);
    if (request_signal()) {
        for (;;) {
            abandoned_begun++;
            abandoned_call();
        }
    }
    claim_calls_between("abandoned_call", abandoned_entered, abandoned_begun);
    printf("%lx\n", scramble_times(50000));
}

static long *guarded_page;
static void *address_in_main;

/* No COUNT(), so that the faulting load lies in the bytes that a patch moves. */
COUNTED static long load_at_entry(const volatile long *address)
{
    return *address + 1;
}

COUNTED static void on_fault_repair(int number)
{
    COUNT();
    (void)number;
    void *frames[64];
    int count = backtrace(frames, LENGTH(frames));
    while (count > 0 && frames[count - 1] != address_in_main)
        count--;
    REQUIRE(count > 0);
    mprotect(guarded_page, PAGE, PROT_READ);
}

SCENARIO(fault_and_resume)
{
    enum {
        FAULTS = 100
    };
    address_in_main = __builtin_return_address(0);
    guarded_page = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    handle_signal(SIGSEGV, on_fault_repair, 0);
    for (int i = 0; i < FAULTS; i++) {
        REQUIRE(load_at_entry(guarded_page) == 1);
        mprotect(guarded_page, PAGE, PROT_NONE);
    }
    claim_calls("load_at_entry", FAULTS);
}

SCENARIO_MAIN()
