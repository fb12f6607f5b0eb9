/* Calls that are left by unwinding. */
#include "../counted.h"

#include <semaphore.h>

enum {
    ROUNDS = 300
};

static long released;

COUNTED static void release_guard()
{
    COUNT();
    __atomic_fetch_add(&released, 1, __ATOMIC_RELAXED);
}

struct Guard {
    ~Guard()
    {
        release_guard();
    }
};

COUNTED static long throw_if_odd(long value)
{
    COUNT();
    if (value % 2)
        throw value;
    return value;
}

COUNTED static long guarded_descent(int depth, long value)
{
    COUNT();
    Guard guard;
    return 1 + (depth ? guarded_descent(depth - 1, value) : throw_if_odd(value));
}

COUNTED static void *catch_each(void *)
{
    COUNT();
    long sum = 0;
    for (long i = 0; i < ROUNDS; i++) {
        try {
            sum += guarded_descent(4, i);
        } catch (long thrown) {
            sum += 1000 * thrown;
        }
    }
    return reinterpret_cast<void *>(sum);
}

SCENARIO(through_frames)
{
    void *sum = catch_each(nullptr);
    printf("%p, %ld released\n", sum, released);
}

SCENARIO(in_threads)
{
    pthread_t threads[4];
    for (pthread_t &thread : threads)
        thread = start_thread_on(catch_each, nullptr);
    for (pthread_t thread : threads)
        printf("%p\n", join_thread(thread));
}

COUNTED static long catch_and_rethrow(long value)
{
    COUNT();
    try {
        return guarded_descent(1, value);
    } catch (long) {
        if (value % 4 == 1)
            throw;
        throw 0.5;
    }
}

SCENARIO(rethrown)
{
    double sum = 0;
    for (long i = 0; i < ROUNDS; i++) {
        try {
            sum += static_cast<double>(catch_and_rethrow(i));
        } catch (long) {
            sum += 1000;
        } catch (double thrown) {
            sum += thrown;
        }
    }
    printf("%f, %ld released\n", sum, released);
}

COUNTED static int throwing_comparison(const void *left, const void *)
{
    COUNT();
    return static_cast<int>(throw_if_odd(*static_cast<const long *>(left)));
}

SCENARIO(through_libc)
{
    int caught = 0;
    for (int i = 0; i < ROUNDS; i++) {
        long values[] = {2, 4, 7, 6, 9, 8};
        try {
            qsort(values, LENGTH(values), sizeof values[0], throwing_comparison);
        } catch (long) {
            caught++;
        }
    }
    printf("%d caught\n", caught);
}

static sem_t waiting;

COUNTED static void *wait_guarded(void *)
{
    COUNT();
    Guard guard;
    sem_post(&waiting);
    for (;;)
        pause();
}

SCENARIO(cancelled)
{
    sem_init(&waiting, 0, 0);
    for (int i = 0; i < 20; i++) {
        pthread_t thread = start_thread_on(wait_guarded, nullptr);
        sem_wait(&waiting);
        pthread_cancel(thread);
        REQUIRE(join_thread(thread) == PTHREAD_CANCELED);
    }
    printf("%ld released\n", released);
}

COUNTED static void throw_from_handler(int number)
{
    COUNT();
    throw number;
}

/* These two do not COUNT(), so that the faulting load lies in the bytes that a patch moves. */
COUNTED static long load_at_entry(const volatile long *address)
{
    return *address + 1; // NOLINT(clang-analyzer-core.NullDereference): the fault is the test
}

COUNTED static long load_and_catch(const volatile long *address)
{
    try {
        return *address; // NOLINT(clang-analyzer-core.NullDereference): the fault is the test
    } catch (int number) {
        return number;
    }
}

/* Needs -fnon-call-exceptions. */
SCENARIO(from_faults)
{
    handle_signal(SIGSEGV, throw_from_handler, SA_NODEFER);
    long sum = 0;
    for (long i = 0; i < ROUNDS; i++) {
        const long *address = i % 2 ? &i : nullptr;
        sum += load_and_catch(address);
        try {
            sum += load_at_entry(address);
        } catch (int) {
            sum += 1000;
        }
    }
    printf("%ld\n", sum);
    claim_calls("load_at_entry", ROUNDS);
    claim_calls("load_and_catch", ROUNDS);
}

SCENARIO_MAIN()
