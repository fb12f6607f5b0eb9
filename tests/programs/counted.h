/* Lets a test program count its own calls, as the oracle for the profile, and pick a scenario.
 *
 * A function marked COUNTED stays one function of that name and starts with COUNT(). Counts go to
 * stderr as `calls NAME N`, since some vary from run to run while stdout must not. */
#ifndef TESTS_COUNTED_H
#define TESTS_COUNTED_H

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __clang__
#define COUNTED __attribute__((noinline, used))
#else
#define COUNTED __attribute__((noipa, used))
#endif

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* After a call, keeps it from becoming a tail jump or a loop. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

#define REPEAT(times, call)                                                                        \
    for (volatile int done = 0; done < (times); done = done + 1)                                   \
    (call)

#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))

enum {
    EXIT_UNSUPPORTED = 77
};

struct call_counter {
    const char *name;
    long calls;
};

#define COUNT()                                                                                    \
    static struct call_counter counter __attribute__((section("call_counters"))) = {__func__, 0};  \
    __atomic_fetch_add(&counter.calls, 1, __ATOMIC_RELAXED)

/* The linker defines these; hidden, so that each module sees its own. */
extern struct call_counter __start_call_counters[] __attribute__((visibility("hidden")));
extern struct call_counter __stop_call_counters[] __attribute__((visibility("hidden")));

__attribute__((noreturn)) static inline void fail(const char *condition, int line)
{
    fprintf(stderr, "line %d: %s does not hold (errno %d)\n", line, condition, errno);
    _exit(1);
}

__attribute__((noreturn)) static inline void unsupported(const char *reason)
{
    fprintf(stderr, "%s\n", reason);
    _exit(EXIT_UNSUPPORTED);
}

static inline void claim_calls(const char *name, long calls)
{
    fprintf(stderr, "calls %s %ld\n", name, calls);
}

/* For calls that may be cut short between the caller's count and the callee's. */
static inline void claim_calls_between(const char *name, long least, long most)
{
    fprintf(stderr, "between %s %ld %ld\n", name, least, most);
}

static inline void forget_calls(void)
{
    for (struct call_counter *each = __start_call_counters; each < __stop_call_counters; each++)
        each->calls = 0;
}

/* Prints the calls made since the last time. */
static inline void print_calls(void)
{
    fflush(stdout);
    for (struct call_counter *each = __start_call_counters; each < __stop_call_counters; each++)
        if (each->calls)
            claim_calls(each->name, each->calls);
    forget_calls();
}

COUNTED static unsigned long scramble(unsigned long value)
{
    COUNT();
    return value * 6364136223846793005UL + 1442695040888963407UL;
}

COUNTED static unsigned long scramble_times(long times)
{
    COUNT();
    unsigned long value = 1;
    for (long i = 0; i < times; i++)
        value = scramble(value);
    return value;
}

static inline pthread_t start_thread_on(void *(*body)(void *), void *argument)
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, body, argument) == 0);
    return thread;
}

static inline pthread_t start_thread_with_stack(void *(*body)(void *), size_t stack_bytes)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    REQUIRE(pthread_attr_setstacksize(&attributes, stack_bytes) == 0);
    REQUIRE(pthread_create(&thread, &attributes, body, NULL) == 0);
    return thread;
}

#if !__GLIBC_PREREQ(2, 34)
static inline void closefrom(int first)
{
    for (long descriptor = sysconf(_SC_OPEN_MAX) - 1; descriptor >= first; descriptor--)
        close((int)descriptor);
}
#endif

static inline void *join_thread(pthread_t thread)
{
    void *result = NULL;
    REQUIRE(pthread_join(thread, &result) == 0);
    return result;
}

static inline void wait_for_success(pid_t child)
{
    int status = -1;
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
    REQUIRE(status == 0);
}

static inline void handle_signal(int number, void (*handler)(int), int flags)
{
    struct sigaction action;
    memset(&action, 0, sizeof action);
    action.sa_handler = handler;
    action.sa_flags = flags;
    REQUIRE(sigaction(number, &action, NULL) == 0);
}

struct scenario {
    const char *name;
    void (*run)(void);
};

/* Defines a function that `PROGRAM NAME` runs. */
#define SCENARIO(name)                                                                             \
    COUNTED static void scenario_##name(void);                                                     \
    static struct scenario entry_##name                                                            \
        __attribute__((section("scenarios"), used)) = {#name, scenario_##name};                    \
    static void scenario_##name(void)

extern struct scenario __start_scenarios[], __stop_scenarios[];

/* Defines main, which runs the scenario named by its first argument and prints the counts. */
#define SCENARIO_MAIN()                                                                            \
    int main(int argc, char **argv)                                                                \
    {                                                                                              \
        COUNT();                                                                                   \
        REQUIRE(argc > 1);                                                                         \
        struct scenario *scenario = __start_scenarios;                                             \
        while (scenario < __stop_scenarios && strcmp(scenario->name, argv[1]) != 0)                \
            scenario++;                                                                            \
        REQUIRE(scenario < __stop_scenarios);                                                      \
        scenario->run();                                                                           \
        print_calls();                                                                             \
        return 0;                                                                                  \
    }

#endif
