/* Gives start_order_visit() random call trees on a clock so coarse that most times tie, and prints
 * how many calls came out, and how many of them not where a walk of the tree has them. */
#include "runtime/reports/formats/perfetto/start_order.h"

#include <stdio.h>

enum {
    THREADS = 3,
    CALLS_PER_THREAD = 100000,
    DEPTH_LIMIT = 12,
};

static uint64_t now;
static int64_t begun;
static int64_t delivered;
static int64_t misplaced;

/* A call's value is its number in the order of beginning. */
static void make_call(const struct trace_visitor *visitor, const struct traced_thread *thread,
                      int depth, int64_t limit)
{
    const struct call_value number = {"number", true, .number = begun++};
    struct traced_call call = {.start_ns = now, .value_count = 1, .values = &number};
    now += random() % 4 == 0;
    /* The outer calls run for as long as thousands of others. */
    const long odds = depth == 0 ? CALLS_PER_THREAD * 100L : depth < 3 ? 60 : 2;
    while (begun < limit && depth < DEPTH_LIMIT && random() % odds)
        make_call(visitor, thread, depth + 1, limit);
    call.end_ns = now += now == call.start_ns || random() % 4 == 0;
    visitor->take(visitor->context, thread, &call, 1);
}

char *trace_visit(const struct profile *profile, const struct trace_visitor *visitor)
{
    (void)profile;
    srandom(1);
    begun = 0;
    for (int i = 0; i < THREADS; i++) {
        now = 0;
        /* The last two have the same ids, as threads of two runs may. */
        const struct traced_thread thread = {.pid = 1, .tid = i ? 2 : 1};
        const int64_t limit = begun + CALLS_PER_THREAD;
        while (begun < limit)
            make_call(visitor, &thread, 0, limit);
    }
    return NULL;
}

static void begin_thread(void *context, const struct traced_thread *thread)
{
    (void)context;
    printf("thread %d\n", thread->tid);
}

static void take(void *context, const struct traced_call *call)
{
    (void)context;
    misplaced += call->values->number != delivered++;
}

int main(void)
{
    free(start_order_visit(NULL, &(struct start_order_visitor){begin_thread, take, NULL}));
    printf("%ld delivered, %ld misplaced\n", delivered, misplaced);
    return 0;
}
