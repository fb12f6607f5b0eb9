/* Flows of work whose points, routes and times are known. */
#include "../counted.h"
#include "../durations/spin.h"

#include <stdatomic.h>
#include <sys/sdt.h>

#define POINT(name)                                                                                \
    COUNTED static long name(long key, long kind)                                                  \
    {                                                                                              \
        __asm__ volatile("" : "+r"(key) : "r"(kind));                                              \
        return key;                                                                                \
    }

POINT(begin)
POINT(middle)
POINT(other)
POINT(end)

static long amount(void)
{
    const char *text = getenv("AMOUNT");
    return text ? strtol(text, NULL, 10) : 3000;
}

enum {
    TIMED = 1000,
    SLOW_KEY = 700,
    SLOW_NS = 150000000,
};

static int compare_times(const void *left, const void *right)
{
    return (*(const long *)left > *(const long *)right) -
           (*(const long *)left < *(const long *)right);
}

static void print_median(const char *name, long times[TIMED])
{
    qsort(times, TIMED, sizeof *times, compare_times);
    fprintf(stderr, "measured %s_p50_ns %ld\n", name, times[TIMED / 2]);
}

/* Prints the median of each segment as seen from inside, and the whole's mean as seen from outside.
 * The slowest has SLOW_KEY: if another lost its CPU for long, the last has that key too and outdoes
 * it. */
SCENARIO(timed)
{
    static long first[TIMED], second[TIMED];
    long usual_ns = 0;
    const long first_start = now_ns();
    for (long i = 0; i < TIMED; i++) {
        const bool is_slow = i == SLOW_KEY || (i == TIMED - 1 && usual_ns > SLOW_NS / 2);
        const long key = is_slow ? SLOW_KEY : i;
        const long start = now_ns();
        begin(key, 0);
        first[i] = spin_for(50000);
        middle(key, 0);
        second[i] = spin_for(is_slow ? SLOW_NS + usual_ns + first[i] : 100000);
        end(key, 0);
        const long ns = now_ns() - start;
        if (!is_slow && ns > usual_ns)
            usual_ns = ns;
    }
    fprintf(stderr, "measured mean_ns %ld\n", (now_ns() - first_start) / TIMED);
    print_median("first", first);
    print_median("second", second);
}

SCENARIO(routes)
{
    for (long i = 0, count = amount(); i < count; i++) {
        begin(i, i % 2);
        for (long repeat = 0; repeat < i % 3; repeat++)
            middle(i, 0);
        end(i, 0);
    }
}

SCENARIO(long_route)
{
    begin(1, 0);
    for (int i = 0; i < 5000; i++)
        middle(1, 0);
    end(1, 0);
}

SCENARIO(incomplete)
{
    end(1, 0);
    middle(2, 0);
    begin(3, 0);
    begin(3, 0);
    end(3, 0);
    end(3, 0);
    begin(4, 0);
}

SCENARIO(never_ending)
{
    for (long i = 0, count = amount(); i < count; i++)
        begin(i, i);
}

enum {
    SLOTS = 64,
    WORKERS = 3,
};

static atomic_long submitted;
static atomic_long taken;
static atomic_bool is_in_use[SLOTS];

static void *work(void *unused)
{
    for (long job = 0, count = amount(); (job = taken++) < count;) {
        while (submitted <= job)
            sched_yield();
        middle(job % SLOTS, job % 4);
        end(job % SLOTS, 0);
        is_in_use[job % SLOTS] = false;
    }
    return unused;
}

/* A key is used again as soon as its job has ended. */
SCENARIO(pipeline)
{
    pthread_t workers[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        workers[i] = start_thread_on(work, NULL);
    for (long job = 0, count = amount(); job < count; job++) {
        while (is_in_use[job % SLOTS])
            sched_yield();
        is_in_use[job % SLOTS] = true;
        other(0, 0);
        begin(job % SLOTS, 0);
        submitted++;
    }
    for (int i = 0; i < WORKERS; i++)
        join_thread(workers[i]);
    if (getenv("KILLED"))
        raise(SIGKILL);
}

static void *end_one(void *key)
{
    return (void *)end((long)key, 0);
}

SCENARIO(short_threads)
{
    for (long i = 0; i < 300; i++) {
        begin(i, 0);
        join_thread(start_thread_on(end_one, (void *)i));
    }
}

SCENARIO(forked)
{
    scenario_routes();
    const pid_t child = fork();
    scenario_routes();
    if (child == 0)
        _exit(0);
    wait_for_success(child);
}

static volatile long handled;

static void on_alarm(int number)
{
    begin(-number, 0);
    end(-number, 0);
    handled++;
}

SCENARIO(signals)
{
    handle_signal(SIGALRM, on_alarm, SA_RESTART);
    ualarm(50, 50);
    long count = 0;
    for (; handled < 2000; count++) {
        begin(count, 0);
        end(count, 0);
    }
    ualarm(0, 0);
    fprintf(stderr, "transactions %ld\n", count + handled);
}

COUNTED static long slow_part(long key)
{
    spin_for(200000);
    return key % 2 - 1;
}

COUNTED static long wrapper(long key)
{
    return slow_part(key + 1000);
}

SCENARIO(tail_call)
{
    for (long i = 0; i < 100; i++) {
        wrapper(i);
        slow_part(i);
    }
}

static long (*volatile handler)(long) = slow_part;

COUNTED static long dispatch(long key)
{
    return handler(key);
}

SCENARIO(through_pointer)
{
    for (long i = 0; i < 100; i++)
        dispatch(i);
}

SCENARIO(words)
{
    static const char *const verbs[] = {"GET", "SET", "<b>\033"};
    for (long i = 0; i < 300; i++) {
        char names[2][16];
        snprintf(names[0], sizeof names[0], "job %ld", i);
        memcpy(names[1], names[0], sizeof names[0]);
        begin((long)names[0], i < 270 ? (long)verbs[i % 3] : 0);
        end((long)names[1], 0);
    }
}

static volatile long sink;

static inline __attribute__((always_inline)) void only_inlined(long value)
{
    sink += value; /* the inlined line */
}

/* a line with no code */

COUNTED static void two_copies(long count)
{
    for (long i = 0; i < count; i++)
        only_inlined(i); /* the line of the loop */
    only_inlined(count);
}

SCENARIO(lines)
{
    for (long i = 0; i < 10; i++) {
        begin(i, 0);
        two_copies(3);
        end(i, 0);
    }
}

SCENARIO(markers)
{
    static int phase = -7;
    for (int i = 0; i < 100; i++) {
        volatile short small = (short)-(i % 2);
        STAP_PROBE3(shop, open, i, small, 12);
        phase = sink ? 0 : phase;
        STAP_PROBE3(shop, close, "text", i, phase);
    }
}

SCENARIO_MAIN()
