#include "runtime/inside/record/counting.h"

#include "runtime/inside/record/lane.h"
#include "runtime/inside/record/store.h"
#include "runtime/inside/system/clock.h"
#include "runtime/inside/system/system.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum {
    COST_ROUNDS = 7,
    HOLD_NAP_NS = 50000,
    HOLD_ATTEMPTS = 2000,
};

/* A forked child inherits this, unlike its struct process, and so can close its descriptors. */
static struct counter_group whole_process;

static bool counts_cpu_time(const struct counter_value *value)
{
    return value->source == COUNTER_SOURCE_CPU_CLOCK || value->source == COUNTER_SOURCE_TSC ||
           value->marks & COUNTER_MARK_BY_TICKS;
}

/* One mode's time is a share of the time in both, and which mode pays for a reading is chance. */
static uint64_t count_in_both_modes(const struct counter_value *value)
{
    return value->marks & COUNTER_MARK_BY_TICKS ? value->enabled_ns : value->count;
}

/* The way out of the slow path and in again, which also lies between two readings. */
static uint64_t stub_ns(const struct process *process)
{
    const struct profile_header *header = store_header();
    return ((uint64_t)header->costs.direct_event << (10 - TIME_UNIT_SHIFT)) /
           (clock_ticks_per_1024_ns(header->started, process->block->latest) | 1);
}

/* The median, since the first readings are cold and any may be interrupted. Leaves the last reading
 * in `latest`. */
static void measure_reading_costs(struct lane *lane, struct counter_value *latest)
{
    struct thread_counters *counters = &lane->counters;
    uint64_t sorted[COUNTER_LIMIT][COST_ROUNDS] = {0};
    uint32_t waited = 0;
    counter_group_read_raw(&counters->group, latest);
    for (int round = 0; round < COST_ROUNDS; round++) {
        struct counter_value now[COUNTER_LIMIT];
        counter_group_read_raw(&counters->group, now);
        for (uint32_t i = 0; i < counters->group.count; i++) {
            const uint64_t cost = count_in_both_modes(&now[i]) - count_in_both_modes(&latest[i]);
            int place = round;
            for (; place && sorted[i][place - 1] > cost; place--)
                sorted[i][place] = sorted[i][place - 1];
            sorted[i][place] = cost;
            if (counter_value_missed_ns(&now[i]) != counter_value_missed_ns(&latest[i]))
                waited |= 1U << i;
            latest[i] = now[i];
        }
    }
    const uint32_t measured = counters->unknown_costs & ~waited;
    counters->unknown_costs &= waited;
    for (uint32_t i = 0; i < counters->group.count; i++) {
        if (!(measured & 1U << i))
            continue;
        counters->reading_costs[i] = sorted[i][COST_ROUNDS / 2];
        if (counts_cpu_time(&latest[i]))
            counters->reading_costs[i] += stub_ns(lane->process);
    }
}

static void add_span(struct lane *lane, uint32_t counter, struct counter_value span,
                     uint64_t probes_count)
{
    span.count -= probes_count;
    span.marks |= COUNTER_MARK_WHOLE_SPANS;
    counter_value_add(&lane->recorder->counters[counter], &span);
    lane->recorder->probes_counts[counter] += probes_count;
    if (counter_value_missed_ns(&span))
        lane->counters.whole_since[counter] =
            counter_value_stamp(&lane->recorder->counters[counter]);
}

/* Gives up at last, since the holder may be a thread that probe ctl has stopped. */
static bool hold(struct thread_counters *counters)
{
    for (int attempt = 0; attempt < HOLD_ATTEMPTS; attempt++) {
        if (!__atomic_test_and_set(&counters->is_held, __ATOMIC_ACQUIRE))
            return true;
        system_nap(HOLD_NAP_NS);
    }
    return false;
}

static void let_go(struct thread_counters *counters)
{
    __atomic_clear(&counters->is_held, __ATOMIC_RELEASE);
}

/* All that a new thread has done so far is to get ready for recording, and the kernel's accounts
 * tell how much that was. */
static void open_group(struct lane *lane, bool is_new_thread)
{
    struct thread_counters *counters = &lane->counters;
    const uint64_t mask = system_block_signals();
    const bool is_held = hold(counters);
    counter_group_open(&counters->group, &store_header()->settings.counters, COUNTER_SCOPE_THREAD);
    counters->unknown_costs = UINT32_MAX;
    measure_reading_costs(lane, counters->latest);
    for (uint32_t i = 0; i < counters->group.count; i++)
        counters->group.started[i] =
            is_new_thread ? (struct counter_value){0} : counters->latest[i];
    if (is_held)
        let_go(counters);
    for (uint32_t i = 0; is_new_thread && i < counters->group.count; i++)
        add_span(lane, i, counters->latest[i], counters->latest[i].count);
    lane->fold.counters = lane->recorder->counters;
    lane->fold.whole_since = counters->whole_since;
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

static bool is_summed(uint32_t counter)
{
    return counter_type_is_hardware(store_header()->settings.counters.specs[counter].type);
}

/* A thread that has no value makes the sum a lower bound, unless no thread has one. */
static void add_part(struct counter_value *sum, const struct counter_value *part)
{
    if (!part->source && !part->reason)
        return;
    if (!sum->source && !sum->reason) {
        *sum = *part;
    } else if (!sum->reason && !part->reason &&
               (sum->source == COUNTER_SOURCE_TSC) == (part->source == COUNTER_SOURCE_TSC)) {
        counter_value_add(sum, part);
    } else {
        if (!part->reason && (sum->reason || sum->source == COUNTER_SOURCE_TSC))
            *sum = *part;
        sum->marks |= COUNTER_MARK_SOME_THREADS;
    }
}

static void add_open_group(struct counter_value *sums, struct counter_group *group, bool is_own)
{
    for (uint32_t i = 0; i < group->count; i++) {
        if (!is_summed(i))
            continue;
        const struct counter_value part = counter_group_peek(group, i, is_own);
        add_part(&sums[i], &part);
    }
}

/* A thread that clone() started has no group until it passes a probe. */
static bool has_more_threads_than(uint64_t counted)
{
    struct stat tasks = {0};
    return SYSTEM_CALL(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &tasks, 0) == 0 &&
           tasks.st_nlink > counted + 2;
}

/* Reads each thread's events where they are, so that what it did after its last probe is in. */
static void sum_hardware_events(const struct process *process, struct counter_value *totals)
{
    struct counter_value sums[COUNTER_LIMIT] = {0};
    uint64_t threads = 0;
    bool lacks_threads = false;
    const uint64_t mask = system_block_signals();
    for (struct lane *lane = process->lanes; lane; lane = lane->next) {
        if (!hold(&lane->counters)) {
            lacks_threads = true;
            continue;
        }
        for (uint32_t i = 0; i < whole_process.count; i++)
            add_part(&sums[i], &lane->counters.closed[i]);
        add_open_group(sums, &lane->counters.group,
                       lane == lane_current() && lane->owner == system_thread_id());
        threads += lane->counters.group.count && lane_has_thread(lane);
        let_go(&lane->counters);
    }
    system_restore_signals(mask);
    lacks_threads = lacks_threads || store_has_failed() || has_more_threads_than(threads);
    for (uint32_t i = 0; i < whole_process.count; i++) {
        if (!is_summed(i) || (sums[i].source == COUNTER_SOURCE_TSC && !sums[i].reason))
            continue;
        totals[i] = sums[i];
        totals[i].marks |= lacks_threads ? COUNTER_MARK_SOME_THREADS : 0;
    }
}

static bool sums_any(void)
{
    for (uint32_t i = 0; i < whole_process.count; i++)
        if (is_summed(i))
            return true;
    return false;
}

static void mark_blocked(struct counter_value *totals)
{
    for (uint32_t i = 0; i < whole_process.count; i++)
        if (!totals[i].source && !totals[i].reason)
            totals[i].reason = COUNTER_BLOCKED;
}

void counting_read_process(struct process *process)
{
    if (process->is_counting && whole_process.count) {
        counter_group_read(&whole_process, process->block->counters);
        if (store_is_sandboxed())
            mark_blocked(process->block->counters);
        else if (sums_any())
            sum_hardware_events(process, process->block->counters);
        process->block->has_counters = true;
    }
    add_load(process);
}

/* Adds what has happened since the last reading to the thread's own, or else to the probes'.
 * Returns a bit for each counter that ran all that time. */
static uint32_t take_reading(struct lane *lane, bool is_own)
{
    struct thread_counters *counters = &lane->counters;
    struct counter_value now[COUNTER_LIMIT];
    uint32_t running = 0;
    counter_group_read_raw(&counters->group, now);
    for (uint32_t i = 0; i < counters->group.count; i++) {
        const struct counter_value span = counter_value_between(&counters->latest[i], &now[i]);
        const uint64_t whole = count_in_both_modes(&span);
        const uint64_t cost = counters->reading_costs[i];
        add_span(lane, i, span, is_own && cost < whole ? span.count * cost / whole : span.count);
        counters->latest[i] = now[i];
        running |= counter_value_missed_ns(&span) ? 0 : 1U << i;
    }
    return running;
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
    take_reading(lane, true);
}

void counting_resume(struct lane *lane)
{
    if (store_is_sandboxed() || !(take_reading(lane, false) & lane->counters.unknown_costs))
        return;
    struct counter_value unused[COUNTER_LIMIT];
    measure_reading_costs(lane, unused);
    take_reading(lane, false);
}

void counting_close(struct lane *lane)
{
    struct thread_counters *counters = &lane->counters;
    if (!counters->group.count)
        return;
    if (!hold(counters)) {
        counters->group.count = 0; /* its pages stay, for the thread that is reading them */
        return;
    }
    add_open_group(counters->closed, &counters->group, false);
    counter_group_close(&counters->group);
    let_go(counters);
}
