#include "runtime/inside/counting/group.h"

#include "runtime/inside/system/syscall.h"

#include <string.h>
#include <sys/resource.h>
#include <time.h>

/* What the kernel accounts for every task, and tells any user. */
enum quantity {
    QUANTITY_NONE,
    QUANTITY_CPU_NS,
    QUANTITY_USER_NS,
    QUANTITY_KERNEL_NS,
    QUANTITY_FAULTS,
    QUANTITY_MINOR_FAULTS,
    QUANTITY_MAJOR_FAULTS,
    QUANTITY_SWITCHES,
    QUANTITY_COUNT,
};

struct usage {
    bool has_failed;
    uint64_t of[QUANTITY_COUNT];
};

static bool is_software(const struct counter_spec *spec, uint64_t config)
{
    return spec->type == PERF_TYPE_SOFTWARE && spec->config == config;
}

bool counter_spec_is_reference_cycles(const struct counter_spec *spec)
{
    return spec->type == PERF_TYPE_HARDWARE && spec->config == PERF_COUNT_HW_REF_CPU_CYCLES;
}

bool counter_spec_happens_in_kernel(const struct counter_spec *spec)
{
    return is_software(spec, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
           is_software(spec, PERF_COUNT_SW_CPU_MIGRATIONS) || spec->type == PERF_TYPE_TRACEPOINT;
}

static enum quantity quantity_for(const struct counter_spec *spec)
{
    if (counter_spec_is_clock(spec) || counter_spec_is_reference_cycles(spec))
        return spec->modes == COUNTER_USER     ? QUANTITY_USER_NS
               : spec->modes == COUNTER_KERNEL ? QUANTITY_KERNEL_NS
                                               : QUANTITY_CPU_NS;
    if (is_software(spec, PERF_COUNT_SW_CONTEXT_SWITCHES))
        return QUANTITY_SWITCHES;
    if (spec->modes != COUNTER_BOTH_MODES)
        return QUANTITY_NONE;
    return is_software(spec, PERF_COUNT_SW_PAGE_FAULTS)       ? QUANTITY_FAULTS
           : is_software(spec, PERF_COUNT_SW_PAGE_FAULTS_MIN) ? QUANTITY_MINOR_FAULTS
           : is_software(spec, PERF_COUNT_SW_PAGE_FAULTS_MAJ) ? QUANTITY_MAJOR_FAULTS
                                                              : QUANTITY_NONE;
}

/* Where the kernel's accounts have the number too, they are the cheaper source. But they miss the
 * children that nobody waited for. */
static bool prefers_event(const struct counter_spec *spec, enum counter_scope scope)
{
    if (counter_spec_is_clock(spec) && spec->modes != COUNTER_BOTH_MODES)
        return false; /* perf_event's clocks ignore the mode */
    return !quantity_for(spec) || counter_spec_is_reference_cycles(spec) ||
           scope == COUNTER_SCOPE_CHILDREN;
}

static void plan_counter(struct counter_group *group, uint32_t index,
                         const struct counter_spec *spec, enum counter_scope scope)
{
    struct counter_event *event = &group->events.all[index];
    if (spec->refusal || (counter_spec_happens_in_kernel(spec) && spec->modes == COUNTER_USER)) {
        event->carried.reason = spec->refusal ? spec->refusal : COUNTER_KERNEL_EVENT;
        return;
    }
    group->quantities[index] = (uint8_t)quantity_for(spec);
    if (!prefers_event(spec, scope) ||
        (scope == COUNTER_SCOPE_PROCESS && counter_type_is_hardware(spec->type)))
        return;
    *event = (struct counter_event){
        .type = spec->type,
        .config = spec->config,
        .config1 = spec->config1,
        .modes = counter_spec_is_clock(spec) ? COUNTER_USER
                                             : spec->modes, /* the same count, for any user */
        .may_drop_kernel = spec->modes == COUNTER_BOTH_MODES && !quantity_for(spec) &&
                           !counter_spec_happens_in_kernel(spec)};
}

static void settle_source(struct counter_group *group, uint32_t index,
                          const struct counter_spec *spec)
{
    group->sources[index] = counter_events_read(&group->events, index).source;
    if (group->sources[index])
        group->quantities[index] = QUANTITY_NONE;
    const enum quantity quantity = group->quantities[index];
    if (!quantity)
        return;
    const bool has_clock = group->events.scope != COUNTER_SCOPE_CHILDREN;
    const bool is_from_clock = has_clock && quantity == QUANTITY_CPU_NS;
    /* Reading the clock also brings the times in getrusage up to date. */
    group->needs_clock |= has_clock && quantity <= QUANTITY_KERNEL_NS;
    group->needs_usage |= !is_from_clock;
    group->sources[index] = counter_spec_is_reference_cycles(spec) ? COUNTER_SOURCE_TSC
                            : is_from_clock                        ? COUNTER_SOURCE_CPU_CLOCK
                                                                   : COUNTER_SOURCE_RUSAGE;
}

void counter_group_open(struct counter_group *group, const struct counter_list *list,
                        enum counter_scope scope)
{
    memset(group, 0, sizeof *group);
    const uint32_t count = list->count < COUNTER_LIMIT ? list->count : COUNTER_LIMIT;
    for (uint32_t i = 0; i < count; i++)
        plan_counter(group, i, &list->specs[i], scope);
    counter_events_open(&group->events, scope);
    for (uint32_t i = 0; i < count; i++)
        settle_source(group, i, &list->specs[i]);
    signal_fence();
    group->count = count;
    counter_group_reset(group);
}

static void close_group(struct counter_group *group, bool is_forked_copy)
{
    group->count = 0;
    signal_fence();
    counter_events_close(&group->events, is_forked_copy);
    memset(group, 0, sizeof *group);
}

void counter_group_close(struct counter_group *group)
{
    close_group(group, false);
}

void counter_group_close_copy(struct counter_group *group)
{
    close_group(group, true);
}

static uint64_t nanoseconds(int64_t seconds, int64_t fraction_ns)
{
    return (uint64_t)(seconds * 1000000000 + fraction_ns);
}

static struct usage read_usage(const struct counter_group *group, enum counter_scope scope)
{
    static const int whose[] = {[COUNTER_SCOPE_THREAD] = RUSAGE_THREAD,
                                [COUNTER_SCOPE_PROCESS] = RUSAGE_SELF,
                                [COUNTER_SCOPE_CHILDREN] = RUSAGE_CHILDREN};
    const clockid_t clock =
        scope == COUNTER_SCOPE_THREAD ? CLOCK_THREAD_CPUTIME_ID : CLOCK_PROCESS_CPUTIME_ID;
    struct timespec time = {0};
    struct rusage used = {0};
    const bool has_failed =
        (group->needs_clock && SYSTEM_CALL(SYS_clock_gettime, clock, &time) < 0) ||
        (group->needs_usage && SYSTEM_CALL(SYS_getrusage, whose[scope], &used) < 0);
    const uint64_t user_ns = nanoseconds(used.ru_utime.tv_sec, used.ru_utime.tv_usec * 1000);
    const uint64_t kernel_ns = nanoseconds(used.ru_stime.tv_sec, used.ru_stime.tv_usec * 1000);
    return (struct usage){has_failed,
                          {[QUANTITY_CPU_NS] = group->needs_clock
                                                   ? nanoseconds(time.tv_sec, time.tv_nsec)
                                                   : user_ns + kernel_ns,
                           [QUANTITY_USER_NS] = user_ns,
                           [QUANTITY_KERNEL_NS] = kernel_ns,
                           [QUANTITY_FAULTS] = (uint64_t)(used.ru_minflt + used.ru_majflt),
                           [QUANTITY_MINOR_FAULTS] = (uint64_t)used.ru_minflt,
                           [QUANTITY_MAJOR_FAULTS] = (uint64_t)used.ru_majflt,
                           [QUANTITY_SWITCHES] = (uint64_t)(used.ru_nvcsw + used.ru_nivcsw)}};
}

static struct counter_value value_from_usage(const struct counter_group *group, uint32_t index,
                                             const struct usage *usage)
{
    const enum quantity quantity = group->quantities[index];
    const bool is_split = quantity == QUANTITY_USER_NS || quantity == QUANTITY_KERNEL_NS;
    return (struct counter_value){.count = usage->of[quantity],
                                  .enabled_ns = usage->of[QUANTITY_CPU_NS],
                                  .running_ns = usage->of[QUANTITY_CPU_NS],
                                  .source = group->sources[index],
                                  .reason = usage->has_failed ? COUNTER_BLOCKED : COUNTER_COUNTED,
                                  .marks = is_split ? COUNTER_MARK_BY_TICKS : 0};
}

void counter_group_read_raw(struct counter_group *group, struct counter_value *values)
{
    const struct usage usage = read_usage(group, group->events.scope);
    for (uint32_t i = 0; i < group->count; i++)
        values[i] = group->quantities[i] ? value_from_usage(group, i, &usage)
                                         : counter_events_read(&group->events, i);
}

void counter_group_start(struct counter_group *group)
{
    if (!group->is_running)
        counter_group_read_raw(group, group->started);
    group->is_running = true;
}

void counter_group_read(struct counter_group *group, struct counter_value *values)
{
    if (!group->is_running) {
        memcpy(values, group->totals, group->count * sizeof *values);
        return;
    }
    counter_group_read_raw(group, values);
    for (uint32_t i = 0; i < group->count; i++) {
        values[i] = counter_value_between(&group->started[i], &values[i]);
        counter_value_add(&values[i], &group->totals[i]);
        if (group->events.scope == COUNTER_SCOPE_CHILDREN && !group->quantities[i] &&
            !values[i].reason && !values[i].enabled_ns)
            values[i].reason = COUNTER_NOT_STARTED;
    }
}

struct counter_value counter_group_peek(struct counter_group *group, uint32_t index, bool is_own)
{
    if (group->quantities[index])
        return (struct counter_value){.source = group->sources[index]};
    const struct counter_value now = is_own ? counter_events_read(&group->events, index)
                                            : counter_events_peek(&group->events, index);
    return counter_value_between(&group->started[index], &now);
}

void counter_group_stop(struct counter_group *group)
{
    struct counter_value values[COUNTER_LIMIT];
    counter_group_read(group, values);
    memcpy(group->totals, values, group->count * sizeof *values);
    group->is_running = false;
}

void counter_group_reset(struct counter_group *group)
{
    counter_group_read_raw(group, group->started);
    for (uint32_t i = 0; i < group->count; i++)
        group->totals[i] = counter_value_between(&group->started[i], &group->started[i]);
}

void counter_group_discount_caller(struct counter_group *group)
{
    const struct usage usage = read_usage(group, COUNTER_SCOPE_PROCESS);
    for (uint32_t i = 0; i < group->count; i++) {
        const struct counter_value own = value_from_usage(group, i, &usage);
        /* The split of time is settled only at the end, and may then be less than it is now. */
        if (group->quantities[i] >= QUANTITY_FAULTS)
            counter_value_add(&group->started[i], &own);
    }
}
