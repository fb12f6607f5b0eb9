/* A Perfetto timeline: every call of the trace or, without one, the slowest calls, and the
 * transactions. */
#include "runtime/reports/formats/formats.h"
#include "runtime/reports/formats/perfetto/perfetto_transactions.h"
#include "runtime/reports/formats/perfetto/start_order.h"

#include <math.h>

struct kept_call {
    const struct profile_function *function;
    const struct slow_call *call;
};

typedef ARRAY_OF(struct kept_call) kept_call_array;

static void begin_thread(void *writer, const struct traced_thread *thread)
{
    perfetto_begin_thread(writer, thread);
}

static void take_call(void *writer, const struct traced_call *call)
{
    perfetto_write_call(writer, call);
}

static char *write_trace(FILE *out, const struct profile *profile)
{
    struct perfetto_writer *writer = perfetto_open(out);
    char *problem =
        start_order_visit(profile, &(struct start_order_visitor){begin_thread, take_call, writer});
    perfetto_write_transactions(writer, profile, true);
    perfetto_close(writer);
    return problem;
}

static int compare_threads(const struct slow_call *left, const struct slow_call *right)
{
    return left->pid != right->pid ? COMPARE(left->pid, right->pid)
                                   : COMPARE(left->tid, right->tid);
}

static int compare_kept(const void *left_kept, const void *right_kept)
{
    const struct slow_call *left = ((const struct kept_call *)left_kept)->call;
    const struct slow_call *right = ((const struct kept_call *)right_kept)->call;
    if (compare_threads(left, right))
        return compare_threads(left, right);
    return left->at_ns != right->at_ns ? COMPARE(left->at_ns, right->at_ns)
                                       : COMPARE(right->ns, left->ns);
}

static char *describe_stack(const struct slow_call *call)
{
    char *text = xstrdup("");
    ARRAY_EACH (frame, call->stack)
        text = reconcat(text, text, *text ? "\n" : "", frame->function,
                        frame->is_inlined ? INLINED_MARK : "", frame->source ? " " : "",
                        frame->source ? frame->source : "", NULL);
    return text;
}

static void write_kept(struct perfetto_writer *writer, const struct kept_call *kept)
{
    const struct slow_call *call = kept->call;
    char *stack = describe_stack(call);
    ARRAY_OF(struct call_value) values = {0};
    ARRAY_EACH (value, call->values)
        ARRAY_PUSH(values, *value);
    if (!isnan(call->off_cpu_ns))
        ARRAY_PUSH(values,
                   (struct call_value){"off_cpu_ns", true, .number = llround(call->off_cpu_ns)});
    ARRAY_PUSH(values, (struct call_value){"stack", call->stack.count > 0, .text = stack});
    const uint64_t start_ns = (uint64_t)llround(fmax(call->at_ns, 0));
    perfetto_write_call(writer, &(struct traced_call){
                                    .function = kept->function,
                                    .start_ns = start_ns,
                                    .end_ns = start_ns + (uint64_t)llround(fmax(call->ns, 0)),
                                    .ns = call->ns,
                                    .value_count = values.count,
                                    .values = values.items,
                                });
    free(values.items);
    free(stack);
}

static char *write_slowest(FILE *out, const struct profile *profile)
{
    kept_call_array calls = {0};
    ARRAY_EACH (function, profile->called)
        ARRAY_EACH (call, (*function)->slowest)
            ARRAY_PUSH(calls, (struct kept_call){*function, call});
    if (!calls.count && !perfetto_has_transactions(profile))
        return xstrdup("this run has no timeline for Perfetto: record one with PROBE_TRACE=all or "
                       "PROBE_TRACE=last:SIZE");
    ARRAY_SORT(calls, compare_kept);
    struct perfetto_writer *writer = perfetto_open(out);
    ARRAY_EACH (kept, calls) {
        const struct slow_call *call = kept->call;
        if (kept == calls.items || compare_threads(kept[-1].call, call))
            perfetto_begin_thread(writer, &(struct traced_thread){
                                              .pid = call->pid,
                                              .tid = call->tid,
                                              .command = profile_command_of(profile, call->pid),
                                          });
        write_kept(writer, kept);
    }
    perfetto_write_transactions(writer, profile, false);
    perfetto_close(writer);
    free(calls.items);
    return NULL;
}

char *report_write_perfetto(FILE *out, const struct profile *profile)
{
    return trace_extent_of(profile) == TRACE_NONE ? write_slowest(out, profile)
                                                  : write_trace(out, profile);
}
