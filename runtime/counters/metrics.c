#include "runtime/counters/metrics.h"

#include "runtime/counters/known_events.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define ZEN_FRONTEND "de_no_dispatch_per_slot.no_ops_from_frontend"
#define ZEN_BACKEND "de_no_dispatch_per_slot.backend_stalls"
#define ZEN_SMT "de_no_dispatch_per_slot.smt_contention"
#define INTEL_FRONTEND "idq_uops_not_delivered.core"
#define INTEL_RECOVERY "int_misc.recovery_cycles"
#define INTEL_BACKEND "topdown.backend_bound_slots"
#define INTEL_RETIRED "uops_retired.slots"
#define INTEL_DROPPED "int_misc.uop_dropping"
#define INTEL_CLEARS "int_misc.clears_count"

/* clang-format off */
#define RATIO(name, unit, factor, event, divisor) \
    {name, NULL, unit, PROCESSORS_ALL, 0, {{event, factor}}, {divisor, 1}}
#define TOPDOWN(part, processors, slots, width, constant, ...) \
    {part, "topdown", "% " part, processors, constant, {__VA_ARGS__}, {slots, (width) / 100.0}}
#define FOUR_WIDE(part, ...) \
    TOPDOWN(part, PROCESSORS_FOUR_WIDE, "cpu_clk_unhalted.thread_p", 4, __VA_ARGS__)
#define SLOTS(processors, part, ...) TOPDOWN(part, processors, "topdown.slots_p", 1, __VA_ARGS__)
#define INTEL_REST {INTEL_BACKEND, -1}, {INTEL_RETIRED, -1}, {INTEL_FRONTEND, -1}
#define ZEN(part, ...) \
    TOPDOWN(part, PROCESSOR_ZEN_4, "ls_not_halted_cyc", 6, __VA_ARGS__), \
    TOPDOWN(part, PROCESSOR_ZEN_5, "ls_not_halted_cyc", 8, __VA_ARGS__)

const struct metric_formula metric_formulas[] = {
    RATIO("cpu-utilisation", "CPUs utilized", 1, "task-clock", NULL),
    RATIO("frequency", "GHz", 1, "cycles", "task-clock"),
    RATIO("ipc", "insn per cycle", 1, "instructions", "cycles"),
    RATIO("mips", "MIPS", 1000, "instructions", "task-clock"),
    RATIO("branch-miss-rate", "% of all branches", 100, "branch-misses", "branches"),
    RATIO("cache-miss-rate", "% of all cache refs", 100, "cache-misses", "cache-references"),
    RATIO("l1d-miss-rate", "% of L1-dcache loads", 100, "L1-dcache-load-misses", "L1-dcache-loads"),
    RATIO("l1i-miss-rate", "% of L1-icache loads", 100, "L1-icache-load-misses", "L1-icache-loads"),
    RATIO("llc-miss-rate", "% of LLC loads", 100, "LLC-load-misses", "LLC-loads"),
    RATIO("dtlb-miss-rate", "% of dTLB loads", 100, "dTLB-load-misses", "dTLB-loads"),
    RATIO("itlb-miss-rate", "% of iTLB loads", 100, "iTLB-load-misses", "iTLB-loads"),

    FOUR_WIDE("retiring", 0, {"uops_retired.retire_slots", 1}),
    FOUR_WIDE("frontend-bound", 0, {INTEL_FRONTEND, 1}),
    FOUR_WIDE("bad-speculation", 0,
              {INTEL_RECOVERY, 4}, {"uops_issued.any", 1}, {"uops_retired.retire_slots", -1}),
    FOUR_WIDE("backend-bound", 100,
              {"uops_issued.any", -1}, {INTEL_FRONTEND, -1}, {INTEL_RECOVERY, -4}),

    SLOTS(PROCESSORS_WITH_SLOTS, "retiring", 0, {INTEL_RETIRED, 1}),
    SLOTS(PROCESSOR_ICE_LAKE | PROCESSOR_SAPPHIRE_RAPIDS, "frontend-bound", 0,
          {INTEL_FRONTEND, 1}, {INTEL_DROPPED, -1}),
    SLOTS(PROCESSOR_ICE_LAKE_OR_LATER, "frontend-bound", 0, {INTEL_FRONTEND, 1}),
    SLOTS(PROCESSOR_ICE_LAKE, "backend-bound", 0, {INTEL_BACKEND, 1}, {INTEL_CLEARS, 5}),
    SLOTS(PROCESSOR_SAPPHIRE_RAPIDS | PROCESSOR_ICE_LAKE_OR_LATER, "backend-bound", 0,
          {INTEL_BACKEND, 1}),
    SLOTS(PROCESSOR_ICE_LAKE, "bad-speculation", 100, INTEL_REST,
          {INTEL_DROPPED, 1}, {INTEL_CLEARS, -5}),
    SLOTS(PROCESSOR_SAPPHIRE_RAPIDS, "bad-speculation", 100, INTEL_REST, {INTEL_DROPPED, 1}),
    SLOTS(PROCESSOR_ICE_LAKE_OR_LATER, "bad-speculation", 100, INTEL_REST),

    ZEN("retiring", 0, {"ex_ret_ops", 1}),
    ZEN("frontend-bound", 0, {ZEN_FRONTEND, 1}),
    ZEN("bad-speculation", 0, {"de_src_op_disp.all", 1}, {"ex_ret_ops", -1}),
    ZEN("backend-bound", 0, {ZEN_BACKEND, 1}),
    ZEN("smt-contention", 0, {ZEN_SMT, 1}),
    {0},
};
/* clang-format on */

/* By code and not by name, so that aliases, presets and raw codes serve too. */
static bool is_event(const struct counter_reading *reading, const char *event,
                     enum processor_kind kind)
{
    struct counter_spec wanted;
    struct counter_spec found;
    return known_events_find(event, kind, &wanted) &&
           known_events_find(reading->name, kind, &found) && !found.refusal &&
           found.type == wanted.type &&
           (found.config == wanted.config ||
            (counter_spec_is_clock(&found) && counter_spec_is_clock(&wanted)));
}

static bool is_comparable(const struct counter_reading *left, const struct counter_reading *right)
{
    return left->modes == right->modes &&
           strcmp(left->cgroup ? left->cgroup : "", right->cgroup ? right->cgroup : "") == 0;
}

/* NAN, with a reason in the metric, if the input is missing. */
static double term_value(struct metric *metric, const struct metric_term *term,
                         const reading_array *readings, enum processor_kind kind)
{
    const struct counter_reading *input =
        is_event(metric->subject, term->event, kind) ? metric->subject : NULL;
    ARRAY_EACH (reading, *readings)
        if (!input && is_comparable(reading, metric->subject) &&
            is_event(reading, term->event, kind))
            input = reading;
    if (input && !input->reason) {
        metric->is_estimate |= counter_reading_is_estimate(input) || input->is_lower_bound;
        return term->factor * input->value;
    }
    if (!*metric->reason && input)
        snprintf(metric->reason, sizeof metric->reason, "%s is %s", input->name,
                 counter_reason_status(input->reason));
    else if (!*metric->reason)
        snprintf(metric->reason, sizeof metric->reason, "it needs %s%s too", term->event,
                 metric->subject->modes == COUNTER_USER     ? ":u"
                 : metric->subject->modes == COUNTER_KERNEL ? ":k"
                                                            : "");
    return NAN;
}

static struct metric evaluate(const struct metric_formula *formula,
                              const struct counter_reading *subject, const reading_array *readings,
                              double elapsed_ns, enum processor_kind kind)
{
    struct metric metric = {.name = formula->name, .unit = formula->unit, .subject = subject};
    double sum = 0;
    for (uint32_t i = 0; i < METRIC_TERM_LIMIT && formula->terms[i].event; i++)
        sum += term_value(&metric, &formula->terms[i], readings, kind);
    const char *divisor_name = formula->divisor.event;
    const double divisor =
        divisor_name ? term_value(&metric, &formula->divisor, readings, kind) : elapsed_ns;
    if (!*metric.reason && !(divisor > 0))
        snprintf(metric.reason, sizeof metric.reason, "%s is %s",
                 divisor_name ? divisor_name : "the elapsed time",
                 isnan(divisor) ? "not known" : "0");
    /* A difference of counters that took turns can come out just below zero. */
    metric.value = *metric.reason ? NAN : fmax(0, formula->constant + sum / divisor);
    return metric;
}

metric_array metrics_compute(const reading_array *readings, double elapsed_ns,
                             enum processor_kind kind)
{
    metric_array metrics = {0};
    ARRAY_EACH (reading, *readings)
        for (const struct metric_formula *formula = metric_formulas; formula->name; formula++)
            if (formula->processors & kind && is_event(reading, formula->terms[0].event, kind))
                ARRAY_PUSH(metrics, evaluate(formula, reading, readings, elapsed_ns, kind));
    return metrics;
}

static void add_input(const char *event, const char **events, uint32_t *count)
{
    for (uint32_t i = 0; event && i < *count; i++)
        if (strcmp(events[i], event) == 0)
            return;
    if (event && *count < COUNTER_LIMIT)
        events[(*count)++] = event;
}

bool metrics_inputs(const char *name, enum processor_kind kind, const char *events[COUNTER_LIMIT],
                    uint32_t *count)
{
    bool is_known = false;
    *count = 0;
    for (const struct metric_formula *formula = metric_formulas; formula->name; formula++) {
        if (strcasecmp(name, formula->name) != 0 &&
            (!formula->group || strcasecmp(name, formula->group) != 0))
            continue;
        is_known = true;
        if (!(formula->processors & kind))
            continue;
        add_input(formula->divisor.event, events, count);
        for (uint32_t i = 0; i < METRIC_TERM_LIMIT; i++)
            add_input(formula->terms[i].event, events, count);
    }
    return is_known;
}

void metrics_offer(struct nearest *nearest)
{
    for (const struct metric_formula *formula = metric_formulas; formula->name; formula++)
        nearest_offer(nearest, formula->group ? formula->group : formula->name);
}
