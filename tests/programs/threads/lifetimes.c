/* Threads that start and end at awkward times. */
#include "../counted.h"

#include <limits.h>
#include <semaphore.h>
#include <time.h>

COUNTED static void *work_for(void *calls)
{
    COUNT();
    return (void *)scramble_times((long)calls);
}

static void run_batches(int batches, int size, long calls)
{
    pthread_t threads[size];
    unsigned long sum = 0;
    for (int batch = 0; batch < batches; batch++) {
        for (int i = 0; i < size; i++)
            threads[i] = start_thread_on(work_for, (void *)(calls + i));
        for (int i = 0; i < size; i++)
            sum += (unsigned long)join_thread(threads[i]);
    }
    printf("%lx\n", sum);
}

SCENARIO(thousands_of_short_ones)
{
    run_batches(300, 10, 5);
}

SCENARIO(contending)
{
    run_batches(1, 8, 200000);
}

static pthread_barrier_t all_started;

COUNTED static void *work_and_meet(void *unused)
{
    COUNT();
    scramble_times(100);
    pthread_barrier_wait(&all_started);
    scramble_times(100);
    return unused;
}

SCENARIO(hundreds_at_once)
{
    pthread_t threads[300];
    pthread_barrier_init(&all_started, NULL, LENGTH(threads));
    for (size_t i = 0; i < LENGTH(threads); i++)
        threads[i] = start_thread_on(work_and_meet, NULL);
    for (size_t i = 0; i < LENGTH(threads); i++)
        join_thread(threads[i]);
}

/* Thread-local storage comes out of the same 16 KiB, and the array takes half of it. */
COUNTED static void *work_on_little_stack(void *unused)
{
    COUNT();
    volatile char ballast[8192];
    ballast[0] = 1;
    (void)unused;
    return (void *)scramble_times(50000 + ballast[0]);
}

SCENARIO(minimum_stack)
{
    for (int i = 0; i < 4; i++)
        printf("%p\n",
               join_thread(start_thread_with_stack(work_on_little_stack, PTHREAD_STACK_MIN)));
}

static pthread_key_t key;

/* Setting the key again keeps this running in every round, after any destructor of a profiler. */
COUNTED static void destroy_value(void *value)
{
    COUNT();
    scramble_times(3000);
    pthread_setspecific(key, value);
}

COUNTED static void *set_value(void *unused)
{
    COUNT();
    pthread_setspecific(key, &key);
    return unused;
}

SCENARIO(key_destructors)
{
    REQUIRE(pthread_key_create(&key, destroy_value) == 0);
    for (int i = 0; i < 25; i++) {
        pthread_t first = start_thread_on(set_value, NULL);
        join_thread(start_thread_on(set_value, NULL));
        join_thread(first);
    }
}

static sem_t ready;
static long spins;

COUNTED static void spin_once(void)
{
    __atomic_fetch_add(&spins, 1, __ATOMIC_RELAXED);
}

COUNTED static void *spin_forever(void *unused)
{
    COUNT();
    scramble_times(5000);
    sem_post(&ready);
    for (;;)
        spin_once();
    return unused;
}

COUNTED static void *sleep_forever(void *unused)
{
    COUNT();
    scramble_times(77);
    sem_post(&ready);
    for (;;)
        pause();
    return unused;
}

SCENARIO(running_at_exit)
{
    sem_init(&ready, 0, 0);
    for (int i = 0; i < 4; i++) {
        start_thread_on(i % 2 ? spin_forever : sleep_forever, NULL);
        sem_wait(&ready);
    }
    claim_calls_between("spin_once", __atomic_load_n(&spins, __ATOMIC_RELAXED), LONG_MAX);
}

COUNTED static void *outlive(void *main_thread)
{
    COUNT();
    join_thread((pthread_t)main_thread);
    printf("%lx\n", scramble_times(5000));
    print_calls();
    return NULL;
}

SCENARIO(main_ends_first)
{
    start_thread_on(outlive, (void *)pthread_self());
    pthread_exit(NULL);
}

COUNTED static void *exit_process(void *unused)
{
    COUNT();
    (void)unused;
    printf("%lx\n", scramble_times(5000));
    print_calls();
    exit(0);
}

SCENARIO(exit_from_thread)
{
    scramble_times(123);
    join_thread(start_thread_on(exit_process, NULL));
}

COUNTED static void on_expiry(union sigval value)
{
    COUNT();
    scramble_times(value.sival_int);
    sem_post(&ready);
}

/* libc starts these threads itself, without going through the pthread_create symbol. */
SCENARIO(started_by_libc)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_value.sival_int = 100};
    event.sigev_notify_function = on_expiry;
    struct itimerspec soon = {.it_value.tv_nsec = 1000};
    timer_t timer;
    sem_init(&ready, 0, 0);
    REQUIRE(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    for (int i = 0; i < 20; i++) {
        timer_settime(timer, 0, &soon, NULL);
        sem_wait(&ready);
    }
}

SCENARIO_MAIN()
