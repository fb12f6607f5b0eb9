/* Requests of which a few are slow, for known reasons and from known callers. */
#include "../counted.h"
#include "../durations/spin.h"

#include <sched.h>
#include <sys/mman.h>

enum {
    REQUESTS = 20000,
    MILLISECOND = 1000000,
};

struct request {
    long id;
    const char *text;
    int priority;
};

COUNTED static void parse(long ns)
{
    COUNT();
    spin_for(ns);
}

COUNTED static void look_up(long ns)
{
    COUNT();
    for (int i = 0; i < 3; i++)
        parse(ns / 3);
    KEEP_FRAME();
}

/* The text is overwritten before the call returns. */
COUNTED static int handle(long id, char *text, long ns)
{
    COUNT();
    if (ns)
        look_up(ns);
    text[0] = '-';
    return -(int)id;
}

static inline __attribute__((always_inline)) void submit(long id, long ns)
{
    char text[32];
    snprintf(text, sizeof text, "request %ld", id);
    handle(id, text, ns); /* the line of submit */
    KEEP_FRAME();
}

COUNTED static void usual_caller(long id)
{
    submit(id, 0);
}

COUNTED static void rare_caller(long id, long ns)
{
    submit(id, ns);
}

/* Prints the longest of the usual requests, which is one that lost its CPU. */
static void *serve(void *first)
{
    long usual_ns = 0;
    for (long id = (long)first; id < (long)first + REQUESTS; id++) {
        if (id % REQUESTS == 7000 || id % REQUESTS == 19999) {
            rare_caller(id, (id % REQUESTS == 7000 ? 240L : 120L) * MILLISECOND);
            continue;
        }
        const long start = now_ns();
        usual_caller(id);
        const long ns = now_ns() - start;
        usual_ns = ns > usual_ns ? ns : usual_ns;
    }
    fprintf(stderr, "measured usual_ns %ld\n", usual_ns);
    return NULL;
}

SCENARIO(one_thread)
{
    serve(0);
    KEEP_FRAME();
}

SCENARIO(other_thread)
{
    join_thread(start_thread_on(serve, (void *)REQUESTS));
}

COUNTED static void nap(void)
{
    COUNT();
    usleep(20000);
}

static void *nap_once(void *unused)
{
    nap();
    KEEP_FRAME();
    return unused;
}

SCENARIO(first_call)
{
    join_thread(start_thread_on(nap_once, NULL));
}

COUNTED static void glance(const char *text, long work_ns)
{
    __asm__ volatile("" : : "r"(text));
    for (const long start = work_ns ? cpu_ns() : 0; work_ns && cpu_ns() - start < work_ns;)
        continue;
}

static void *hog(void *unused)
{
    for (;;)
        KEEP_FRAME();
    return unused;
}

/* The short calls are spent in the probes, so that is where they are preempted. */
SCENARIO(crowded)
{
    cpu_set_t one_cpu;
    CPU_ZERO(&one_cpu);
    CPU_SET(sched_getcpu(), &one_cpu);
    REQUIRE(sched_setaffinity(0, sizeof one_cpu, &one_cpu) == 0);
    start_thread_on(hog, NULL);
    REPEAT(200000, glance("two\nlines", 0));
    glance("two\nlines", 100000000);
}

SCENARIO(forked)
{
    print_calls();
    const pid_t child = fork();
    if (child == 0) {
        serve(0);
        print_calls();
        _exit(0);
    }
    wait_for_success(child);
}

SCENARIO(killed)
{
    serve(0);
    print_calls();
    raise(SIGKILL);
}

COUNTED static void show(const char *text, const struct request *request)
{
    COUNT();
    __asm__ volatile("" : : "r"(text), "r"(request));
}

SCENARIO(pointers)
{
    char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(pages != MAP_FAILED && mprotect(pages + 4096, 4096, PROT_NONE) == 0);
    memset(pages, 'x', 4096);
    const struct request request = {42, "inner", -3};
    show(NULL, NULL);
    show((const char *)1, (const struct request *)-8L);
    show(pages + 4096, &request);
    show(pages + 4093, &request);
    show(pages, &request);
    show("\033[2J<b>\xff", &request);
}

COUNTED static void wait_then_work(long sleep_us, long work_ns)
{
    COUNT();
    if (sleep_us)
        usleep((useconds_t)sleep_us);
    spin_for(work_ns);
}

COUNTED static void only_work(void)
{
    COUNT();
    spin_for(10000);
}

/* Prints how long it really was off the CPU in each, which a busy machine adds to. */
SCENARIO(off_cpu)
{
    long off_ns[2] = {0, 0};
    for (int round = 0; round < 5; round++) {
        usleep(20000);
        off_ns[0] -= now_ns() - cpu_ns();
        wait_then_work(20000, 5L * MILLISECOND);
        off_ns[0] += now_ns() - cpu_ns();
        usleep(20000);
        off_ns[1] -= now_ns() - cpu_ns();
        for (int i = 0; i < 200; i++)
            only_work();
        off_ns[1] += now_ns() - cpu_ns();
    }
    fprintf(stderr, "off %ld %ld\n", off_ns[0], off_ns[1]);
}

COUNTED static void wrapper(long ns)
{
    parse(ns);
}

SCENARIO(tail_call)
{
    for (long i = 0; i < 1000; i++)
        wrapper(i == 500 ? 100L * MILLISECOND : 0);
}

COUNTED static void descend(long depth)
{
    COUNT();
    if (depth)
        descend(depth - 1);
    else
        spin_for(MILLISECOND);
    KEEP_FRAME();
}

SCENARIO(recursion)
{
    descend(2);
    KEEP_FRAME();
}

static void on_signal(int number)
{
    parse(number);
    KEEP_FRAME();
}

SCENARIO(in_handler)
{
    handle_signal(SIGUSR1, on_signal, 0);
    raise(SIGUSR1);
    KEEP_FRAME();
}

SCENARIO(secret)
{
    volatile char secret[16];
    for (int i = 0; i < 16; i++)
        secret[i] = (char)('A' + i);
    parse(secret[0]);
    KEEP_FRAME();
}

SCENARIO_MAIN()
