/* Calls that do not return in stack order: longjmp, cancellation and fibers. */
#include "../counted.h"

#include <semaphore.h>
#include <setjmp.h>
#include <ucontext.h>

static jmp_buf landing;

COUNTED static void jump_if_odd(int value)
{
    COUNT();
    if (value % 2)
        longjmp(landing, 1);
}

COUNTED static void descend_and_jump(int depth, int value)
{
    COUNT();
    if (depth)
        descend_and_jump(depth - 1, value);
    else
        jump_if_odd(value);
    KEEP_FRAME();
}

COUNTED static int jumped_back(int value)
{
    COUNT();
    if (setjmp(landing))
        return 1;
    descend_and_jump(4, value);
    return 0;
}

SCENARIO(longjmp)
{
    int jumps = 0;
    for (int i = 0; i < 10000; i++)
        jumps += jumped_back(i);
    printf("%d jumps\n", jumps);
}

/* The function that called setjmp never returns in between, so no exit closes the left frames. */
SCENARIO(longjmp_loop)
{
    static int jumps;
    setjmp(landing);
    if (jumps++ < 100000)
        descend_and_jump(jumps % 5, 1);
    printf("%d jumps\n", jumps);
}

static sem_t ready;
static int cleanups;

COUNTED static void note_cleanup(void *unused)
{
    COUNT();
    (void)unused;
    cleanups++;
}

COUNTED static void block_forever(void)
{
    COUNT();
    sem_post(&ready);
    for (;;)
        pause();
}

COUNTED static void exit_thread(void)
{
    COUNT();
    sem_post(&ready);
    pthread_exit(PTHREAD_CANCELED);
}

static long spins_begun, spins_entered;

COUNTED static void spin_once(void)
{
    __atomic_fetch_add(&spins_entered, 1, __ATOMIC_SEQ_CST);
}

COUNTED static void spin_forever(void)
{
    COUNT();
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    sem_post(&ready);
    for (;;) {
        __atomic_fetch_add(&spins_begun, 1, __ATOMIC_SEQ_CST);
        spin_once();
    }
}

static void (*doomed_body)(void);

COUNTED static void *run_with_cleanup(void *unused)
{
    COUNT();
    pthread_cleanup_push(note_cleanup, NULL);
    doomed_body();
    pthread_cleanup_pop(0);
    return unused;
}

static void end_threads_in(void (*body)(void), bool cancel)
{
    doomed_body = body;
    sem_init(&ready, 0, 0);
    for (int i = 0; i < 20; i++) {
        pthread_t thread = start_thread_on(run_with_cleanup, NULL);
        sem_wait(&ready);
        usleep(200);
        if (cancel)
            pthread_cancel(thread);
        REQUIRE(join_thread(thread) == PTHREAD_CANCELED);
    }
    printf("%d cleanups\n", cleanups);
}

SCENARIO(cancel)
{
    end_threads_in(block_forever, true);
}

SCENARIO(cancel_asynchronously)
{
    end_threads_in(spin_forever, true);
    claim_calls_between("spin_once", spins_entered, spins_begun);
}

SCENARIO(pthread_exit)
{
    end_threads_in(exit_thread, false);
}

enum {
    FIBERS = 6,
    YIELDS = 50,
    FIBER_STACK = 64 * 1024
};

static ucontext_t scheduler, fibers[FIBERS];
static char fiber_stacks[FIBERS][FIBER_STACK];
static unsigned long fiber_sum;

COUNTED static void yield_from_depth(int fiber, int depth)
{
    COUNT();
    if (depth)
        yield_from_depth(fiber, depth - 1);
    else
        swapcontext(&fibers[fiber], &scheduler);
    fiber_sum = scramble(fiber_sum + fiber);
}

COUNTED static void fiber_body(int fiber)
{
    COUNT();
    for (int i = 0; i < YIELDS; i++)
        yield_from_depth(fiber, (fiber + i) % 4);
}

COUNTED static void *resume_each_fiber(void *unused)
{
    COUNT();
    for (int i = 0; i < FIBERS; i++)
        swapcontext(&scheduler, &fibers[i * 5 % FIBERS]);
    return unused;
}

static void make_fiber(int fiber)
{
    ucontext_t *context = &fibers[fiber];
    getcontext(context);
    context->uc_stack.ss_sp = fiber_stacks[fiber];
    context->uc_stack.ss_size = FIBER_STACK;
    context->uc_link = &scheduler;
    makecontext(context, (void (*)(void))fiber_body, 1, fiber);
}

static void run_fibers(bool migrate)
{
    for (int i = 0; i < FIBERS; i++)
        make_fiber(i);
    for (int round = 0; round <= YIELDS; round++) {
        if (migrate && round % 3)
            join_thread(start_thread_on(resume_each_fiber, NULL));
        else
            resume_each_fiber(NULL);
    }
    printf("%lx\n", fiber_sum);
}

SCENARIO(fibers)
{
    run_fibers(false);
}

SCENARIO(migrating_fibers)
{
    run_fibers(true);
}

SCENARIO_MAIN()
