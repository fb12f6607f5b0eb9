#include "runtime/model/counts.h"

#include "runtime/model/profile.h"

#include <math.h>

uint32_t counts_index_of(struct profile_counts *counts, const struct counter_spec *spec)
{
    struct counter_list *list = &counts->list;
    for (uint32_t i = 0; i < list->count; i++)
        if (strcasecmp(list->specs[i].name, spec->name) == 0 && list->specs[i].modes == spec->modes)
            return i;
    counts->has_overflowed |= list->count == COUNTER_LIMIT;
    if (list->count == COUNTER_LIMIT)
        return COUNTER_LIMIT;
    list->specs[list->count] = *spec;
    return list->count++;
}

static void lengthen(const struct profile_counts *counts, reading_array *readings)
{
    while (readings->count < counts->list.count) {
        struct counter_reading empty =
            counter_reading_make(&counts->list.specs[readings->count],
                                 &(struct counter_value){.reason = COUNTER_NO_SPAN}, NAN);
        empty.parts = 0;
        ARRAY_PUSH(*readings, empty);
    }
}

void counts_add(const struct profile_counts *counts, reading_array *readings, uint32_t index,
                const struct counter_reading *part)
{
    lengthen(counts, readings);
    if (index < readings->count)
        counter_reading_add(&readings->items[index], part);
}

void counts_complete(const struct profile_counts *counts, reading_array *readings, uint64_t parts)
{
    lengthen(counts, readings);
    ARRAY_EACH (reading, *readings)
        reading->is_lower_bound |= !reading->reason && reading->parts < parts;
}

metric_array counts_metrics(const struct profile_counts *counts, const reading_array *readings,
                            double elapsed_ns)
{
    /* The CPU clock is the coarser of the two, and one thread cannot use more than one CPU. */
    ARRAY_EACH (reading, *readings)
        if (counter_reading_is_time(reading) && reading->value > elapsed_ns)
            elapsed_ns = reading->value;
    return metrics_compute(readings, elapsed_ns, counts->list.processor_kind);
}

/* The probes' share of the CPU time is taken out of the elapsed time too. */
metric_array counts_program_metrics(const struct profile_counts *counts)
{
    double own_share = 1;
    ARRAY_EACH (reading, counts->program)
        if (counter_reading_is_time(reading) && !reading->is_by_ticks && reading->value > 0)
            own_share =
                fmin(own_share, reading->value / (reading->value +
                                                  counts->probes[reading - counts->program.items]));
    return metrics_compute(&counts->program, counts->elapsed_ns * own_share,
                           counts->list.processor_kind);
}

static int compare_lifetimes(const void *left, const void *right)
{
    return COMPARE(((const struct lifetime *)left)->start_ns,
                   ((const struct lifetime *)right)->start_ns);
}

static double time_alive(struct profile_counts *counts)
{
    ARRAY_SORT(counts->lifetimes, compare_lifetimes);
    double ns = 0;
    uint64_t reached = 0;
    ARRAY_EACH (life, counts->lifetimes) {
        const uint64_t start = life->start_ns > reached ? life->start_ns : reached;
        if (life->end_ns > start) {
            ns += (double)(life->end_ns - start);
            reached = life->end_ns;
        }
    }
    return counts->has_unfinished_process ? NAN : ns;
}

static int compare_threads(const void *left_item, const void *right_item)
{
    const struct counted_thread *left = left_item;
    const struct counted_thread *right = right_item;
    return left->pid != right->pid ? COMPARE(left->pid, right->pid)
                                   : COMPARE(left->tid, right->tid);
}

static void settle_function(const struct profile_counts *counts, struct profile_function *function)
{
    counts_complete(counts, &function->counters, function->calls);
    ARRAY_EACH (call, function->slowest)
        counts_complete(counts, &call->counters, 1);
}

void counts_settle(struct profile *profile)
{
    struct profile_counts *counts = profile->counts;
    if (!counts)
        return;
    counts->elapsed_ns = time_alive(counts);
    counts_complete(counts, &counts->program, profile->processes.count);
    ARRAY_SORT(counts->threads, compare_threads);
    ARRAY_EACH (thread, counts->threads)
        counts_complete(counts, &thread->counters, 1);
    ARRAY_EACH (function, profile->called)
        if ((*function)->is_named)
            settle_function(counts, *function);
    if (counts->has_overflowed)
        ARRAY_PUSH(profile->warnings,
                   xasprintf("these runs have over %d counters between them; the rest are left out",
                             COUNTER_LIMIT));
}

void counts_free(struct profile_counts *counts)
{
    if (!counts)
        return;
    ARRAY_EACH (thread, counts->threads) {
        free(thread->name);
        free(thread->counters.items);
    }
    free(counts->threads.items);
    free(counts->lifetimes.items);
    free(counts->program.items);
    free(counts);
}
