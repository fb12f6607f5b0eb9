#include "runtime/reports/views/slowest_text.h"

#include "runtime/model/profile_figures.h"
#include "runtime/reports/views/counters.h"
#include "runtime/reports/writing/table.h"
#include "runtime/reports/writing/units.h"
#include "runtime/support/names.h"

#include <inttypes.h>
#include <math.h>

enum {
    LISTED_INNER_CALLS = 12,
    HINT_VALUE_BYTES = 60,
};

/* Above this, a number is more likely an address than a quantity. */
static const int64_t least_address = INT64_C(1) << 40;

struct short_text slowest_number(int64_t number)
{
    struct short_text out;
    snprintf(out.text, sizeof out.text, number >= least_address ? "%#" PRIx64 : "%" PRId64, number);
    return out;
}

static char *describe_value(const struct call_value *value)
{
    if (!value->is_known)
        return xasprintf("%s = (unreadable)", value->name);
    if (value->text) {
        char *line = name_printable(value->text);
        return reconcat(line, value->name, " = \"", line, "\"", NULL);
    }
    return xasprintf("%s = %s", value->name, slowest_number(value->number).text);
}

static char *describe_time(const struct slow_call *call)
{
    char *text = xstrdup(units_time(call->ns).text);
    if (call->off_cpu_ns >= 1)
        return reconcat(text, text, " (", units_time(call->off_cpu_ns).text, " off CPU)", NULL);
    return isnan(call->off_cpu_ns) ? text : reconcat(text, text, " (all on CPU)", NULL);
}

static bool is_same_stack(const struct slow_call *left, const struct slow_call *right)
{
    if (left->stack.count != right->stack.count || left->is_stack_cut != right->is_stack_cut)
        return false;
    for (uint32_t i = 0; i < left->stack.count; i++) {
        const struct stack_frame *one = &left->stack.items[i];
        const struct stack_frame *other = &right->stack.items[i];
        if (strcmp(one->function, other->function) != 0 ||
            strcmp(one->source ? one->source : "", other->source ? other->source : "") != 0)
            return false;
    }
    return true;
}

static void write_stack(FILE *out, const slow_call_array *slowest, const struct slow_call *call)
{
    for (uint32_t i = 0; slowest->items + i < call && call->stack.count > 1; i++) {
        if (is_same_stack(&slowest->items[i], call)) {
            fprintf(out, "     from    the same stack as %" PRIu32 ".\n", i + 1);
            return;
        }
    }
    ARRAY_EACH (frame, call->stack) {
        const char *place = strchr(frame->function, '@') ? NULL : frame->module;
        place = frame->source ? frame->source : place;
        fprintf(out, "     %-8s%s%s%s%s\n", frame == call->stack.items ? "from" : "",
                frame->function, frame->is_inlined ? INLINED_MARK : "", place ? "  " : "",
                place ? place : "");
    }
    if (call->is_stack_cut && call->stack.count)
        fprintf(out, "%13s(outer frames not kept)\n", "");
}

/* The time that an inner call needs to be among those listed. */
static double least_listed_ns(const struct slow_call *call)
{
    double least = INFINITY;
    for (uint32_t listed = 0; listed < LISTED_INNER_CALLS; listed++) {
        double next = -1;
        ARRAY_EACH (inner, call->inside)
            next = inner->ns < least && inner->ns > next ? inner->ns : next;
        least = next;
    }
    return least;
}

static void write_inner_calls(FILE *out, const struct slow_call *call)
{
    const double least = least_listed_ns(call);
    uint32_t listed = 0;
    uint32_t deepest = 0; /* that has a listed parent */
    ARRAY_EACH (inner, call->inside) {
        if (inner->depth > deepest)
            continue;
        deepest = inner->depth;
        if (inner->ns < least)
            continue;
        deepest++;
        fprintf(out, "     %-7s%9s  %*s%s", listed++ ? "" : "inside",
                units_marked_time(inner_call_time(inner)).text, 2 * (int)inner->depth, "",
                inner->function->name);
        if (inner->calls > 1)
            fprintf(out, "  (%s calls)", units_marked_count(inner_call_count(inner)).text);
        fputc('\n', out);
    }
    if (listed < call->inside.count)
        fprintf(out, "%13sand %s shorter, which --format json lists\n", "",
                units_count(call->inside.count - listed).text);
}

void slowest_write(FILE *out, const struct profile *profile,
                   const struct profile_function *function)
{
    const slow_call_array *slowest = &function->slowest;
    if (slowest->count)
        fprintf(out, "\nSlowest calls of %s:\n", function->name);
    ARRAY_EACH (call, *slowest) {
        char *time = describe_time(call);
        fprintf(out, "%3td. %s, at %s, in thread %" PRId32, call - slowest->items + 1, time,
                units_time(call->at_ns).text, call->tid);
        if (call->pid != call->tid)
            fprintf(out, " of process %" PRId32, call->pid);
        fputc('\n', out);
        free(time);
        ARRAY_EACH (value, call->values) {
            char *text = describe_value(value);
            fprintf(out, "     %-8s%s\n", value == call->values.items ? "with" : "", text);
            free(text);
        }
        char *counted = counters_describe(profile->counts, &call->counters, false, NAN);
        if (counted)
            fprintf(out, "     %-8s%s\n", "counted", counted);
        free(counted);
        write_stack(out, slowest, call);
        write_inner_calls(out, call);
    }
}

void slowest_write_hint(FILE *out, const struct profile *profile)
{
    const struct profile_function *worst = NULL;
    ARRAY_EACH (function, profile->called)
        if ((*function)->slowest.count &&
            (!worst || (*function)->slowest.items->ns > worst->slowest.items->ns))
            worst = *function;
    if (!worst)
        return;
    char *text = describe_time(worst->slowest.items);
    ARRAY_EACH (value, worst->slowest.items->values) {
        char *described = describe_value(value);
        if (strlen(described) <= HINT_VALUE_BYTES)
            text = reconcat(text, text, ", ", described, NULL);
        free(described);
    }
    const bool needs_name = profile->called.count > 1;
    table_write_note(out, "Slowest call%s%s: %s. `probe report` shows who made it.",
                     needs_name ? ", of " : "", needs_name ? worst->name : "", text);
    free(text);
}
