/* The program of the stored runs: each scenario leaves other parts of the format in use. */
#include "../counted.h"

#include <semaphore.h>
#include <sys/mman.h>

enum {
    PAGE = 4096,
    SLOW_EVERY = 97,
    MORE_THAN_HAVE_A_RECORD = 70,
};

static const char *const kinds[] = {"deposit", "withdrawal", "transfer \"abroad\""};

COUNTED static void round_off(void)
{
    REPEAT(20, (void)0);
}

COUNTED static long book(long amount)
{
    char *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(page != MAP_FAILED);
    *page = 1;
    munmap(page, PAGE);
    round_off();
    return -amount;
}

COUNTED static void audit(long order)
{
    usleep(200 + order);
    KEEP_FRAME();
}

COUNTED static void receive(long order, const char *kind)
{
    (void)order, (void)kind;
    round_off();
    KEEP_FRAME();
}

COUNTED static void settle(long order)
{
    (void)order;
    round_off();
    KEEP_FRAME();
}

COUNTED static void serve(long order, const char *kind, long amount)
{
    receive(order, kind);
    book(amount);
    if (order % SLOW_EVERY == 0)
        audit(order);
    settle(order);
    KEEP_FRAME();
}

COUNTED static void serve_orders(long first, long count)
{
    for (long order = first; order < first + count; order++)
        serve(order, kinds[order % 3], order * 10);
}

COUNTED static void *clerk(void *first)
{
    pthread_setname_np(pthread_self(), "clerk");
    serve_orders((long)first, 30);
    return NULL;
}

COUNTED static void *temporary(void *order)
{
    serve_orders((long)order, 1);
    return NULL;
}

static sem_t is_idle;

COUNTED static void *settle_then_idle(void *order)
{
    settle((long)order);
    serve_orders(7000, 5);
    sem_post(&is_idle);
    for (;;)
        pause();
    return NULL;
}

COUNTED static void crash(void)
{
    serve_orders(9000, 7);
    raise(SIGKILL);
    KEEP_FRAME();
}

/* One order changes threads, one never ends and one never began. */
static void work_with_loose_ends(void)
{
    serve_orders(1, 300);
    receive(5000, kinds[0]);
    receive(5001, kinds[1]);
    settle(5002);
    sem_init(&is_idle, false, 0);
    start_thread_on(settle_then_idle, (void *)5000);
    sem_wait(&is_idle);
}

SCENARIO(plain)
{
    work_with_loose_ends();
}

SCENARIO(killed)
{
    work_with_loose_ends();
    crash();
}

SCENARIO(threads)
{
    const pthread_t first = start_thread_on(clerk, (void *)1000);
    const pthread_t second = start_thread_on(clerk, (void *)2000);
    join_thread(first);
    join_thread(second);
    for (long order = 0; order < MORE_THAN_HAVE_A_RECORD; order++)
        join_thread(start_thread_on(temporary, (void *)order));
}

SCENARIO(successor)
{
    serve_orders(190, 20);
}

static void become_successor(void)
{
    REQUIRE(execl("/proc/self/exe", "bank", "successor", NULL) == 0);
}

SCENARIO(family)
{
    serve_orders(1, 20);
    for (long turn = 0; turn < 2; turn++) {
        const pid_t child = fork();
        if (child == 0) {
            serve_orders(90, 10 + turn);
            if (turn)
                become_successor();
            exit(0);
        }
        wait_for_success(child);
    }
    become_successor();
}

COUNTED static void add_interest(long accounts)
{
    REPEAT(accounts, round_off());
}

static void work_hard(void)
{
    REPEAT(300000, add_interest(3));
    REPEAT(3, add_interest(1000000));
    serve_orders(1, 10);
}

SCENARIO(hot)
{
    work_hard();
}

SCENARIO(hot_then_killed)
{
    work_hard();
    crash();
}

SCENARIO(steered)
{
    work_hard();
    serve_orders(11, 200);
    puts("waiting");
    fflush(stdout);
    REQUIRE(getchar() == EOF);
    add_interest(100000);
    serve_orders(300, 100);
}

SCENARIO_MAIN()
