#include "runtime/counters/reading.h"

#include <libiberty/safe-ctype.h>
#include <math.h>
#include <string.h>

#define UNSUPPORTED "<not supported>"
#define UNCOUNTED "<not counted>"

static const char *const source_names[COUNTER_SOURCE_COUNT] = {
    [COUNTER_SOURCE_RDPMC] = "rdpmc",      [COUNTER_SOURCE_PERF_EVENT] = "perf_event",
    [COUNTER_SOURCE_RUSAGE] = "getrusage", [COUNTER_SOURCE_CPU_CLOCK] = "cpu_clock",
    [COUNTER_SOURCE_TSC] = "tsc",          [COUNTER_SOURCE_FILE] = "file",
};

static const struct {
    const char *status;
    const char *text;
} reasons[COUNTER_REASON_COUNT] = {
    [COUNTER_NO_PMU] = {UNSUPPORTED,
                        "this machine has no hardware counters (PMU); use ref-cycles or "
                        "task-clock, or have the hypervisor expose the PMU"},
    [COUNTER_NOT_ON_THIS_CPU] = {UNSUPPORTED, "this processor does not have the event; probe "
                                              "events lists those that it has"},
    [COUNTER_NO_EQUIVALENT] = {UNSUPPORTED,
                               "no events are known for this name on this processor; choose its "
                               "own from probe events, or give a raw code as rNNNN"},
    [COUNTER_KERNEL_EVENT] = {UNSUPPORTED, "it happens only in the kernel, so user mode always has "
                                           "none; count it without :u, or with domain=\"all\""},
    [COUNTER_OLD_KERNEL] = {UNSUPPORTED, "this kernel cannot count it in this way; use probe stat, "
                                         "or Linux 5.13 or later"},
    [COUNTER_NOT_PERMITTED] =
        {UNCOUNTED, "this user may not count it; set kernel.perf_event_paranoid to 1, or grant "
                    "CAP_PERFMON (CAP_SYS_ADMIN if the setting is above 2, or before Linux 5.8)"},
    [COUNTER_BLOCKED] = {UNCOUNTED, "a sandbox or the kernel refuses the system call; allow "
                                    "perf_event_open and getrusage in the seccomp profile"},
    [COUNTER_NO_RESOURCES] = {UNCOUNTED, "descriptors, memory or counters ran out; raise ulimit "
                                         "-n, or stop other profilers"},
    [COUNTER_NOT_SCHEDULED] = {UNCOUNTED,
                               "it never had a turn on a hardware counter; ask for fewer events, "
                               "or free a counter by setting kernel.nmi_watchdog to 0"},
    [COUNTER_NOT_STARTED] = {UNCOUNTED, "the program did not start, or gained privileges when it "
                                        "did; run a setuid program as its owner"},
    [COUNTER_DESCRIPTOR_CLOSED] = {UNCOUNTED, "the program closed the counter's descriptor; probe "
                                              "stat counts from outside the program"},
    [COUNTER_NO_TSC_RATE] = {UNCOUNTED, "the TSC's rate is not known; use task-clock"},
    [COUNTER_UNSUPPORTED_IN_FILE] = {UNSUPPORTED, "the event could not be opened where the file "
                                                  "was written; run probe events there"},
    [COUNTER_UNCOUNTED_IN_FILE] = {UNCOUNTED, "the event never ran while the file was written; "
                                              "measure for longer, or with fewer events"},
    [COUNTER_NO_SPAN] = {UNCOUNTED, "no call was seen from its entry to its return; record without "
                                    "PROBE_TIMING=count, or name a function that returns"},
    [COUNTER_TOOK_TURNS] = {UNCOUNTED,
                            "the event was off its hardware counter for some of this time; ask for "
                            "fewer events, or name a generic one on a hybrid processor"},
};

static enum counter_reason reason_for(const struct counter_value *value, double tsc_hz)
{
    if (value->reason)
        return value->reason < COUNTER_REASON_COUNT ? value->reason : COUNTER_NOT_STARTED;
    if (!value->source || value->source >= COUNTER_SOURCE_COUNT)
        return COUNTER_NOT_STARTED;
    if (value->enabled_ns && !value->running_ns)
        return COUNTER_NOT_SCHEDULED;
    return value->source == COUNTER_SOURCE_TSC && !(tsc_hz > 0) ? COUNTER_NO_TSC_RATE
                                                                : COUNTER_COUNTED;
}

struct counter_reading counter_reading_make(const struct counter_spec *spec,
                                            const struct counter_value *value, double tsc_hz)
{
    struct counter_reading reading = {.name = spec->name,
                                      .unit = counter_spec_is_clock(spec) ? "ns" : "",
                                      .value = NAN,
                                      .running_share = 1,
                                      .parts = 1,
                                      .reason = reason_for(value, tsc_hz),
                                      .modes = spec->modes};
    if (reading.reason)
        return reading;
    reading.source = value->source;
    reading.running_ns = (double)value->running_ns;
    const bool has_waited = value->running_ns < value->enabled_ns;
    reading.is_scaled = has_waited && !(value->marks & COUNTER_MARK_SOME_CORES);
    reading.is_lower_bound =
        (has_waited && !reading.is_scaled) || value->marks & COUNTER_MARK_SOME_THREADS;
    if (reading.is_scaled)
        reading.running_share = reading.running_ns / (double)value->enabled_ns;
    const double rate = value->source == COUNTER_SOURCE_TSC ? tsc_hz / 1e9 : 1;
    reading.value = round((double)value->count * rate / reading.running_share);
    reading.is_approximate = spec->is_approximate;
    reading.is_by_ticks = value->marks & COUNTER_MARK_BY_TICKS;
    reading.is_user_only = value->marks & COUNTER_MARK_USER_ONLY;
    if (reading.is_user_only)
        reading.modes = COUNTER_USER;
    return reading;
}

void counter_reading_extend(struct counter_reading *reading, uint64_t parts)
{
    if (!reading->reason && parts > reading->parts) {
        const double share = (double)reading->parts / (double)parts;
        reading->value = round(reading->value / share);
        reading->running_share *= share;
        reading->is_scaled = true;
    }
    reading->parts = parts;
}

void counter_reading_add(struct counter_reading *sum, const struct counter_reading *part)
{
    const uint64_t parts = sum->parts + part->parts;
    if (!part->parts)
        return;
    if (sum->parts && part->reason == COUNTER_TOOK_TURNS) {
        counter_reading_extend(sum, parts);
    } else if (sum->parts && sum->reason == COUNTER_TOOK_TURNS) {
        *sum = *part;
        counter_reading_extend(sum, parts);
    } else if (!sum->parts || (part->reason && !sum->reason)) {
        *sum = *part;
    } else if (!sum->reason) {
        const double enabled_ns =
            sum->running_ns / sum->running_share + part->running_ns / part->running_share;
        sum->value += part->value;
        sum->running_ns += part->running_ns;
        sum->is_scaled |= part->is_scaled;
        sum->running_share = sum->is_scaled ? sum->running_ns / enabled_ns : 1;
        sum->modes = part->is_user_only ? COUNTER_USER : sum->modes;
        sum->is_by_ticks |= part->is_by_ticks;
        sum->is_user_only |= part->is_user_only;
        sum->is_lower_bound |= part->is_lower_bound;
    }
    sum->parts = parts;
}

bool counter_reading_is_time(const struct counter_reading *reading)
{
    return strcmp(reading->unit, "ns") == 0;
}

bool counter_reading_is_estimate(const struct counter_reading *reading)
{
    return reading->is_scaled || reading->is_approximate || reading->is_by_ticks;
}

static char *add_clause(char *note, bool applies, const char *clause)
{
    return applies ? reconcat(note, note ? note : "", note ? "; " : "", clause, NULL) : note;
}

char *counter_reading_note(const struct counter_reading *reading)
{
    if (reading->reason)
        return xstrdup(counter_reason_text(reading->reason));
    char *note = reading->is_scaled ? xasprintf("scaled up from %.2f%% of the time",
                                                floor(reading->running_share * 1e4) / 100)
                                    : NULL;
    note = add_clause(note, reading->source == COUNTER_SOURCE_TSC,
                      "CPU time in TSC ticks, in place of a hardware counter");
    note = add_clause(note, reading->is_approximate, "approximate: the nearest generic event");
    note = add_clause(note, reading->is_by_ticks,
                      "estimated: the kernel tells user from kernel time at its timer tick");
    note = add_clause(note, reading->is_lower_bound, "a lower bound: some of it was not counted");
    return add_clause(note, reading->is_user_only,
                      "user mode only: set kernel.perf_event_paranoid to 1 to add the kernel");
}

const char *counter_modes_name(uint32_t modes)
{
    return modes == COUNTER_USER ? "user" : modes == COUNTER_KERNEL ? "kernel" : "all";
}

const char *counter_source_name(enum counter_source source)
{
    return source_names[source];
}

const char *counter_reason_status(enum counter_reason reason)
{
    return reasons[reason].status;
}

const char *counter_reason_text(enum counter_reason reason)
{
    return reasons[reason].text;
}

void counter_list_make_printable(struct counter_list *list)
{
    if (list->count > COUNTER_LIMIT)
        list->count = COUNTER_LIMIT;
    for (struct counter_spec *spec = list->specs; spec < list->specs + list->count; spec++) {
        spec->name[sizeof spec->name - 1] = '\0';
        for (char *letter = spec->name; *letter; letter++)
            *letter = ISPRINT(*letter) ? *letter : '?';
        spec->modes &= COUNTER_BOTH_MODES;
    }
}
