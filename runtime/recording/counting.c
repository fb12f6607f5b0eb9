#include "runtime/recording/counting.h"

#include "runtime/recording/clock.h"
#include "runtime/recording/lane.h"
#include "runtime/recording/store.h"
#include "runtime/system/system.h"

#include <fcntl.h>
#include <sys/resource.h>

enum {
    COST_SAMPLES = 7
};

/* A forked child inherits this, unlike its struct process, and so can close its descriptors. */
static struct counter_group whole_process;

static bool counts_cpu_time(const struct counter_value *value)
{
    return value->source == COUNTER_SOURCE_CPU_CLOCK || value->source == COUNTER_SOURCE_TSC ||
           value->marks & COUNTER_MARK_SAMPLED;
}

/* One mode's time is a share of the time in both, and which mode pays for a sample is chance. */
static uint64_t count_in_both_modes(const struct counter_value *value)
{
    return value->marks & COUNTER_MARK_SAMPLED ? value->enabled_ns : value->count;
}

/* The way out of the slow path and in again, which also lies between two samples. */
static uint64_t stub_ns(const struct process *process)
{
    const struct profile_header *header = store_header();
    return ((uint64_t)header->costs.direct_event << (10 - TIME_UNIT_SHIFT)) /
           (clock_ticks_per_1024_ns(header->started, process->block->latest) | 1);
}

/* The median, since the first samples are cold and any may be interrupted. */
static void measure_sample_costs(struct lane *lane)
{
    struct thread_counters *counters = &lane->counters;
    uint64_t sorted[COUNTER_LIMIT][COST_SAMPLES] = {0};
    counter_group_sample(&counters->group, counters->latest);
    for (int round = 0; round < COST_SAMPLES; round++) {
        struct counter_value now[COUNTER_LIMIT];
        counter_group_sample(&counters->group, now);
        for (uint32_t i = 0; i < counters->group.count; i++) {
            const uint64_t cost =
                count_in_both_modes(&now[i]) - count_in_both_modes(&counters->latest[i]);
            int place = round;
            for (; place && sorted[i][place - 1] > cost; place--)
                sorted[i][place] = sorted[i][place - 1];
            sorted[i][place] = cost;
            counters->latest[i] = now[i];
        }
    }
    for (uint32_t i = 0; i < counters->group.count; i++) {
        counters->sample_costs[i] = sorted[i][COST_SAMPLES / 2];
        if (counts_cpu_time(&counters->latest[i]))
            counters->sample_costs[i] += stub_ns(lane->process);
    }
}

static void add_span(struct lane *lane, uint32_t counter, struct counter_value span,
                     uint64_t probes_count)
{
    span.count -= probes_count;
    counter_value_add(&lane->recorder->counters[counter], &span);
    lane->recorder->probes_counts[counter] += probes_count;
}

/* All that a new thread has done so far is to get ready for recording, and the kernel's accounts
 * tell how much that was. */
static void open_group(struct lane *lane, bool is_new_thread)
{
    struct thread_counters *counters = &lane->counters;
    const uint64_t mask = system_block_signals();
    counter_group_open(&counters->group, &store_header()->settings.counters, COUNTER_SCOPE_THREAD);
    measure_sample_costs(lane);
    for (uint32_t i = 0; is_new_thread && i < counters->group.count; i++)
        add_span(lane, i, counters->latest[i], counters->latest[i].count);
    lane->fold.counters = lane->recorder->counters;
    lane->fold.counter_count = counters->group.count;
    lane->recorder->open_threads++;
    system_restore_signals(mask);
}

void counting_end_process(void)
{
    if (whole_process.count)
        counter_group_close_copy(&whole_process);
    whole_process.count = 0;
}

void counting_begin_process(struct process *process)
{
    if (!store_header()->settings.counters.count || store_is_sandboxed())
        return;
    const uint64_t mask = system_block_signals();
    const bool is_first = !process->is_counting;
    if (is_first)
        counting_end_process();
    if (is_first)
        counter_group_open(&whole_process, &store_header()->settings.counters,
                           COUNTER_SCOPE_PROCESS);
    struct lane *lane = lane_current();
    if (lane && !lane->counters.group.count)
        open_group(lane, !is_first);
    if (is_first) {
        process->block->started_ns =
            clock_kernel_ns(); /* rates are over the time that is counted */
        counter_group_start(&whole_process);
        process->is_counting = true;
    }
    system_restore_signals(mask);
}

/* An errand. The file has the time on a CPU, the time waiting for one, and the number of turns. */
static int64_t read_waiting_ns(void *pid)
{
    char path[] = "/proc////////////schedstat";
    char *place = path + sizeof path - sizeof "/schedstat";
    for (uint32_t rest = *(const uint32_t *)pid; rest; rest /= 10)
        *--place = (char)('0' + rest % 10);
    char text[64] = "";
    const int64_t file = SYSTEM_CALL(SYS_openat, AT_FDCWD, path, O_RDONLY);
    if (file < 0 || SYSTEM_CALL(SYS_read, file, text, sizeof text - 1) <= 0)
        return -1;
    const char *digit = text;
    while (*digit && *digit++ != ' ')
        continue;
    int64_t ns = 0;
    for (; *digit >= '0' && *digit <= '9'; digit++)
        ns = ns * 10 + (*digit - '0');
    return *digit == ' ' && *text != '0' ? ns : -1; /* a kernel without these accounts has zeros */
}

static uint64_t microseconds(struct timeval time)
{
    return (uint64_t)(time.tv_sec * 1000000 + time.tv_usec);
}

static struct machine_load measure_load(const struct process *process)
{
    struct rusage used = {0};
    /* A process that recorded nothing has no calls that a load could have slowed. */
    if (!process->lane_count)
        return (struct machine_load){.processes = 1, .lone_processes = 1};
    if (SYSTEM_CALL(SYS_getrusage, RUSAGE_SELF, &used) < 0)
        return (struct machine_load){0};
    const int64_t waiting_ns = system_errand(read_waiting_ns, &process->block->pid);
    return (struct machine_load){
        .running_ns = 1000 * (microseconds(used.ru_utime) + microseconds(used.ru_stime)),
        .waiting_ns = waiting_ns < 0 ? 0 : (uint64_t)waiting_ns,
        .preemptions = (uint64_t)used.ru_nivcsw,
        .processes = 1,
        .lone_processes = waiting_ns >= 0 && process->lane_count == 1 &&
                          process->lanes->owner == process->block->pid};
}

/* After an exec that failed, the process ends again, and takes back what it added then. */
static void add_load(const struct process *process)
{
    static struct machine_load added;
    static int32_t added_by;
    struct machine_load *sum = &store_header()->machine.load;
    if (added_by == process->block->pid)
        machine_load_add(sum, &(struct machine_load){-added.running_ns, -added.waiting_ns,
                                                     -added.preemptions, -added.processes,
                                                     -added.lone_processes});
    added = measure_load(process);
    added_by = process->block->pid;
    machine_load_add(sum, &added);
}

void counting_read_process(struct process *process)
{
    if (process->is_counting && whole_process.count) {
        counter_group_read(&whole_process, process->block->counters);
        process->block->has_counters = true;
    }
    add_load(process);
}

/* Adds what has happened since the last sample to the thread's own, or else to the probes'. */
static void take_sample(struct lane *lane, bool is_own)
{
    struct thread_counters *counters = &lane->counters;
    struct counter_value now[COUNTER_LIMIT];
    counter_group_sample(&counters->group, now);
    for (uint32_t i = 0; i < counters->group.count; i++) {
        const struct counter_value span = counter_value_between(&counters->latest[i], &now[i]);
        const uint64_t whole = count_in_both_modes(&span);
        const uint64_t cost = counters->sample_costs[i];
        add_span(lane, i, span, is_own && cost < whole ? span.count * cost / whole : span.count);
        counters->latest[i] = now[i];
    }
}

void counting_suspend(struct lane *lane)
{
    if (store_is_sandboxed()) {
        for (uint32_t i = 0; i < store_header()->settings.counters.count; i++)
            lane->recorder->counters[i].reason = COUNTER_BLOCKED;
        return;
    }
    if (!lane->counters.group.count)
        open_group(lane, false);
    take_sample(lane, true);
}

void counting_resume(struct lane *lane)
{
    if (!store_is_sandboxed())
        take_sample(lane, false);
}

void counting_close(struct lane *lane)
{
    if (lane->counters.group.count)
        counter_group_close(&lane->counters.group);
}
