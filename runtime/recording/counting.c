#include "runtime/recording/counting.h"

#include "runtime/recording/lane.h"
#include "runtime/recording/store.h"
#include "runtime/system/system.h"

enum {
    COST_SAMPLES = 8
};

/* A forked child inherits this, unlike its struct process, and so can close its descriptors. */
static struct counter_group whole_process;

void counting_begin_process(struct process *process)
{
    if (!store_header()->settings.counters.count || process->is_counting || store_is_sandboxed())
        return;
    if (whole_process.count)
        counter_group_close_copy(&whole_process);
    counter_group_open(&whole_process, &store_header()->settings.counters, COUNTER_SCOPE_PROCESS);
    counter_group_start(&whole_process);
    process->is_counting = true;
}

void counting_read_process(struct process *process)
{
    if (!process->is_counting)
        return;
    counter_group_read(&whole_process, process->block->counters);
    process->block->has_counters = true;
}

static void open_group(struct lane *lane)
{
    struct thread_counters *counters = &lane->counters;
    const uint64_t mask = system_block_signals();
    counter_group_open(&counters->group, &store_header()->settings.counters, COUNTER_SCOPE_THREAD);
    counter_group_sample(&counters->group, counters->latest);
    for (int round = 0; round < COST_SAMPLES; round++) {
        struct counter_value now[COUNTER_LIMIT];
        counter_group_sample(&counters->group, now);
        for (uint32_t i = 0; i < counters->group.count; i++) {
            const uint64_t cost = now[i].count - counters->latest[i].count;
            if (round == 0 || cost < counters->sample_costs[i])
                counters->sample_costs[i] = cost;
            counters->latest[i] = now[i];
        }
    }
    lane->fold.counters = lane->recorder->counters;
    lane->fold.counter_count = counters->group.count;
    lane->recorder->open_threads++;
    system_restore_signals(mask);
}

/* Adds what has happened since the last sample to the thread's own, or else to the probes'. */
static void take_sample(struct lane *lane, bool is_own)
{
    struct thread_counters *counters = &lane->counters;
    struct counter_value now[COUNTER_LIMIT];
    counter_group_sample(&counters->group, now);
    for (uint32_t i = 0; i < counters->group.count; i++) {
        struct counter_value span = counter_value_between(&counters->latest[i], &now[i]);
        const uint64_t cost = is_own && counters->sample_costs[i] < span.count
                                  ? counters->sample_costs[i]
                                  : span.count;
        span.count -= cost;
        counter_value_add(&lane->recorder->counters[i], &span);
        lane->recorder->probes_counts[i] += cost;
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
        open_group(lane);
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
