#include "runtime/reports/formats/perfetto/start_order.h"

#include <string.h>

enum {
    STRETCH_CALLS = 4096,
};

struct held_call {
    struct traced_call call;
    struct call_value *values; /* its own copy, in one block with the strings */
    uint64_t position;         /* in the trace, where a caller follows its callees */
};

typedef ARRAY_OF(struct held_call) held_call_array;

/* What the first pass learns of one thread. */
struct timeline {
    int32_t pid;
    int32_t tid;
    ARRAY_OF(uint64_t) cuts; /* when the last call of each stretch ended */
    held_call_array crossing;
};

struct sorter {
    const struct start_order_visitor *visitor;
    ARRAY_OF(struct timeline) timelines;
    struct timeline *timeline; /* the current one, or NULL */
    uint64_t last_end_ns;
    uint64_t position;
    uint32_t stretch_calls;
    /* The second pass: how far it has come in `timelines`, and in the current one. */
    uint32_t begun;
    uint32_t stretch;
    uint32_t crossed;
    held_call_array held;
};

static struct call_value *copy_values(const struct traced_call *call)
{
    const struct call_value *from = call->values;
    size_t size = call->value_count * sizeof *from;
    for (uint32_t i = 0; i < call->value_count; i++)
        size += strlen(from[i].name) + 1 + (from[i].text ? strlen(from[i].text) + 1 : 0);
    struct call_value *values = xmalloc(size);
    char *strings = mempcpy(values, from, call->value_count * sizeof *from);
    for (uint32_t i = 0; i < call->value_count; i++) {
        values[i].name = strings;
        strings = stpcpy(strings, from[i].name) + 1;
        if (from[i].text) {
            values[i].text = strings;
            strings = stpcpy(strings, from[i].text) + 1;
        }
    }
    return values;
}

static void hold(held_call_array *calls, const struct traced_call *call, uint64_t position)
{
    struct call_value *values = call->value_count ? copy_values(call) : NULL;
    struct held_call *held = ARRAY_EXTEND(*calls, 1);
    *held = (struct held_call){*call, values, position};
    held->call.values = values;
}

static void release(held_call_array *calls)
{
    ARRAY_EACH (held, *calls)
        free(held->values);
    calls->count = 0;
}

static int compare_starts(const void *left_held, const void *right_held)
{
    const struct held_call *left = left_held;
    const struct held_call *right = right_held;
    if (left->call.start_ns != right->call.start_ns)
        return COMPARE(left->call.start_ns, right->call.start_ns);
    if (left->call.end_ns != right->call.end_ns)
        return COMPARE(right->call.end_ns, left->call.end_ns);
    return COMPARE(right->position, left->position);
}

static bool is_of(const struct timeline *timeline, const struct traced_thread *thread)
{
    return timeline && timeline->pid == thread->pid && timeline->tid == thread->tid;
}

/* Time runs backwards where a thread of another run has the same ids. */
static bool continues(const struct sorter *sorter, const struct traced_thread *thread,
                      const struct traced_call *call)
{
    return is_of(sorter->timeline, thread) && call->end_ns >= sorter->last_end_ns;
}

static void survey_call(struct sorter *sorter, const struct traced_thread *thread,
                        const struct traced_call *call)
{
    if (!continues(sorter, thread, call)) {
        sorter->timeline = ARRAY_EXTEND(sorter->timelines, 1);
        *sorter->timeline = (struct timeline){.pid = thread->pid, .tid = thread->tid};
    }
    struct timeline *timeline = sorter->timeline;
    if (!timeline->cuts.count ||
        (sorter->stretch_calls >= STRETCH_CALLS && call->end_ns > sorter->last_end_ns)) {
        ARRAY_PUSH(timeline->cuts, 0);
        sorter->stretch_calls = 0;
    }
    uint64_t *cut = &timeline->cuts.items[timeline->cuts.count - 1];
    *cut = sorter->last_end_ns = call->end_ns;
    sorter->stretch_calls++;
    if (timeline->cuts.count > 1 && call->start_ns < cut[-1])
        hold(&timeline->crossing, call, sorter->position++);
}

static void survey(void *sorter, const struct traced_thread *thread,
                   const struct traced_call *calls, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        survey_call(sorter, thread, &calls[i]);
}

/* Delivers the stretches that end before `ns`. */
static void deliver_before(struct sorter *sorter, uint64_t ns)
{
    const struct timeline *timeline = sorter->timeline;
    while (timeline && sorter->stretch < timeline->cuts.count &&
           timeline->cuts.items[sorter->stretch] < ns) {
        const uint64_t cut = timeline->cuts.items[sorter->stretch++];
        for (; sorter->crossed < timeline->crossing.count; sorter->crossed++) {
            const struct held_call *crossing = &timeline->crossing.items[sorter->crossed];
            if (crossing->call.start_ns >= cut)
                break;
            hold(&sorter->held, &crossing->call, crossing->position);
        }
        ARRAY_SORT(sorter->held, compare_starts);
        ARRAY_EACH (held, sorter->held)
            sorter->visitor->take(sorter->visitor->context, &held->call);
        release(&sorter->held);
    }
}

static void begin_timeline(struct sorter *sorter, const struct traced_thread *thread)
{
    deliver_before(sorter, UINT64_MAX);
    sorter->timeline = NULL;
    sorter->stretch = sorter->crossed = 0;
    for (uint32_t i = sorter->begun; i < sorter->timelines.count; i++) {
        if (!is_of(&sorter->timelines.items[i], thread))
            continue;
        sorter->timeline = &sorter->timelines.items[i];
        sorter->begun = i + 1;
        ARRAY_SORT(sorter->timeline->crossing, compare_starts);
        sorter->visitor->begin_thread(sorter->visitor->context, thread);
        return;
    }
}

/* Threads and calls that a running program has added since the first pass are left out. */
static void sort(void *context, const struct traced_thread *thread, const struct traced_call *calls,
                 uint32_t count)
{
    struct sorter *sorter = context;
    for (const struct traced_call *call = calls; call < calls + count; call++) {
        if (!continues(sorter, thread, call))
            begin_timeline(sorter, thread);
        if (!sorter->timeline)
            return;
        sorter->last_end_ns = call->end_ns;
        deliver_before(sorter, call->end_ns);
        const uint32_t stretch = sorter->stretch;
        if (stretch < sorter->timeline->cuts.count &&
            (!stretch || call->start_ns >= sorter->timeline->cuts.items[stretch - 1]))
            hold(&sorter->held, call, sorter->position++);
    }
}

char *start_order_visit(const struct profile *profile, const struct start_order_visitor *visitor)
{
    struct sorter sorter = {.visitor = visitor};
    char *problem =
        trace_visit(profile, &(struct trace_visitor){.take = survey, .context = &sorter});
    sorter.timeline = NULL;
    if (!problem)
        problem = trace_visit(profile, &(struct trace_visitor){.take = sort, .context = &sorter});
    deliver_before(&sorter, UINT64_MAX);
    ARRAY_EACH (timeline, sorter.timelines) {
        release(&timeline->crossing);
        free(timeline->crossing.items);
        free(timeline->cuts.items);
    }
    free(sorter.timelines.items);
    free(sorter.held.items);
    return problem;
}
