/* Four threads check their own results under a storm of signals, until the input ends. Other
 * threads come and go, and allocate. With a library's path, they load and unload it too. */
#include "../counted.h"

#include <dlfcn.h>
#include <stdint.h>

enum {
    THREADS = 4,
    SEEDS = 64,
    SIGNAL_STACK_BYTES = 256 * 1024,
    NESTING_LIMIT = 4,
    STORM_GAP_US = 50
};

static uint64_t expected[SEEDS];
static pthread_t workers[THREADS];
static bool is_over;
static long signals_handled;

/* The tests leave its probes in place, so that its count must be exact. */
COUNTED uint64_t steady(uint64_t value)
{
    COUNT();
    return value ^ value >> 29;
}

COUNTED uint64_t churn_tiny(uint64_t value)
{
    return value + 1;
}

COUNTED uint64_t churn_loop(uint64_t value)
{
    for (uint64_t i = value % 16; i; i--)
        value = value * 33 + i;
    return value;
}

COUNTED uint64_t churn_tail(uint64_t value)
{
    return value & 1 ? churn_loop(value) : steady(value);
}

COUNTED uint64_t churn_switch(uint64_t value)
{
    switch (value % 7) {
    case 0:
        return value * 3;
    case 1:
        return churn_tiny(value);
    case 2:
        return value >> 3;
    case 3:
        return ~value;
    case 4:
        return churn_tail(value) + 9;
    case 5:
        return value ^ 0x55;
    default:
        return value - 77;
    }
}

COUNTED uint64_t churn_recursive(uint64_t value, int depth)
{
    return depth ? churn_recursive(churn_switch(value), depth - 1) * 7 % 1000003 + value : value;
}

COUNTED double churn_float(double value)
{
    return value * 1.0009765625 + 0.5;
}

COUNTED static uint64_t compute(uint64_t seed)
{
    uint64_t value = seed;
    double sum = (double)seed;
    for (int i = 0; i < 8; i++) {
        value = steady(churn_recursive(churn_tail(churn_tiny(value)), 3));
        sum = churn_float(sum) + (double)(value % 1024);
    }
    return value + (uint64_t)(sum * 1024);
}

static void on_signal(int number)
{
    /* One that does not block its signal would otherwise nest until the stack overflows. */
    static _Thread_local volatile sig_atomic_t depth;
    if (depth >= NESTING_LIMIT)
        return;
    depth = depth + 1;
    REQUIRE(compute((uint64_t)number) == expected[number]);
    depth = depth - 1;
    __atomic_fetch_add(&signals_handled, 1, __ATOMIC_RELAXED);
}

static bool goes_on(void)
{
    return !__atomic_load_n(&is_over, __ATOMIC_RELAXED);
}

static void *work(void *number)
{
    static char stacks[THREADS][SIGNAL_STACK_BYTES];
    const stack_t stack = {.ss_sp = stacks[(long)number], .ss_size = SIGNAL_STACK_BYTES};
    REQUIRE(sigaltstack(&stack, NULL) == 0);
    errno = EDOM;
    for (uint64_t seed = 0; goes_on(); seed = (seed + 1) % SEEDS)
        REQUIRE(compute(seed) == expected[seed] && errno == EDOM);
    stack_t after;
    sigset_t mask;
    REQUIRE(sigaltstack(NULL, &after) == 0 && after.ss_sp == stack.ss_sp);
    REQUIRE(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0 && sigisemptyset(&mask));
    return NULL;
}

static void *storm(void *unused)
{
    static const int signals[] = {SIGUSR1, SIGUSR2, SIGURG};
    for (unsigned turn = 0; goes_on(); turn++, usleep(STORM_GAP_US))
        for (int i = 0; i < THREADS; i++)
            pthread_kill(workers[i], signals[(turn + i) % LENGTH(signals)]);
    return unused;
}

static void *visit(void *library)
{
    for (size_t size = 1; size < 500000; size *= 2) {
        void *volatile block = malloc(size);
        free(block);
    }
    REQUIRE(compute(1) == expected[1]);
    void *plugin = library ? dlopen(library, RTLD_NOW) : NULL;
    REQUIRE(!library || ((long (*)(long))dlsym(plugin, "plugin_work"))(4) == 10);
    REQUIRE(!library || dlclose(plugin) == 0);
    return NULL;
}

static void *send_visitors(void *library)
{
    for (; goes_on(); usleep(1000))
        join_thread(start_thread_on(visit, library));
    return NULL;
}

int main(int argc, char **argv)
{
    for (uint64_t seed = 0; seed < SEEDS; seed++)
        expected[seed] = compute(seed);
    handle_signal(SIGUSR1, on_signal, SA_RESTART);
    handle_signal(SIGUSR2, on_signal, SA_RESTART | SA_ONSTACK);
    handle_signal(SIGURG, on_signal, SA_RESTART | SA_NODEFER);
    for (long i = 0; i < THREADS; i++)
        workers[i] = start_thread_on(work, (void *)i);
    const pthread_t others[] = {start_thread_on(storm, NULL),
                                start_thread_on(send_visitors, argc > 1 ? argv[1] : NULL)};
    printf("done %d\n", getpid());
    fflush(stdout);
    REQUIRE(read(STDIN_FILENO, &(char){0}, 1) == 0);
    __atomic_store_n(&is_over, true, __ATOMIC_RELAXED);
    for (size_t i = 0; i < LENGTH(others); i++)
        join_thread(others[i]);
    for (int i = 0; i < THREADS; i++)
        join_thread(workers[i]);
    printf("signals %ld\n", signals_handled);
    print_calls();
}
