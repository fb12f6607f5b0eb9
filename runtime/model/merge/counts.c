#include "runtime/model/merge/counts.h"

#include "runtime/support/names.h"

#include <stdio.h>

/* Over a process's threads. */
struct thread_sums {
    struct counter_value own[COUNTER_LIMIT];
    uint64_t probes[COUNTER_LIMIT];
    bool has_open_threads;
    bool has_wanted_thread;
};

static struct counter_reading reading_of(const struct merge *merge, uint32_t counter,
                                         const struct counter_value *value)
{
    const bool has_tsc = merge->program->has_cycle_clock;
    return counter_reading_make(
        &merge->profile->counts->list.specs[merge->counting.indexes[counter] % COUNTER_LIMIT],
        value, has_tsc ? 1e9 / merge->program->ns_per_tick : NAN);
}

static struct counter_value value_of(const Stored__Count *stored)
{
    return (struct counter_value){.count = stored->count,
                                  .enabled_ns = stored->enabled_ns,
                                  .running_ns = stored->running_ns,
                                  .source = (uint8_t)stored->source,
                                  .reason = (uint8_t)stored->reason,
                                  .marks = (uint8_t)stored->marks};
}

static void add_thread(const struct merge *merge, const Stored__ThreadCounts *stored,
                       struct thread_sums *sums)
{
    struct counted_thread thread = {.pid = merge->process.pid,
                                    .tid = stored->tid,
                                    .threads = stored->threads,
                                    .name = name_printable(stored->name)};
    for (uint32_t i = 0; i < merge->counting.count && i < stored->n_own && i < stored->n_probes;
         i++) {
        const struct counter_value value = value_of(stored->own[i]);
        struct counter_reading reading = reading_of(merge, i, &value);
        reading.is_lower_bound |= stored->is_open && !reading.reason;
        if (value.source || value.reason)
            counts_add(merge->profile->counts, &thread.counters, merge->counting.indexes[i],
                       &reading);
        counter_value_add(&sums->own[i], &value);
        sums->probes[i] += stored->probes[i];
    }
    ARRAY_PUSH(merge->profile->counts->threads, thread);
    sums->has_open_threads |= stored->is_open;
    sums->has_wanted_thread = true;
}

static struct thread_sums add_threads(const struct merge *merge, const Stored__Process *process)
{
    struct thread_sums sums = {0};
    const int32_t only_tid = merge->builder->query.only_tid;
    for (size_t i = 0; i < process->n_thread_counts; i++)
        if (!only_tid || process->thread_counts[i]->tid == only_tid)
            add_thread(merge, process->thread_counts[i], &sums);
    return sums;
}

/* The kernel splits the time of a process and that of each thread on their own, and they disagree.
 * So the process's split applies only to the time that no thread has accounted for. */
static double unaccounted_share(const struct counter_value *process,
                                const struct counter_value *threads)
{
    return process->enabled_ns > threads->enabled_ns
               ? 1 - (double)threads->enabled_ns / (double)process->enabled_ns
               : 0;
}

/* What one raw count stands for. */
static double rate_of(const struct merge *merge, const struct counter_reading *reading)
{
    return (reading->source == COUNTER_SOURCE_TSC ? 1 / merge->program->ns_per_tick : 1) /
           reading->running_share;
}

/* The process's own total also has what its threads did after their last events. */
static void add_total(const struct merge *merge, const Stored__Process *process,
                      const struct thread_sums *sums, uint32_t counter)
{
    const struct counter_value whole = counter < process->n_totals
                                           ? value_of(process->totals[counter])
                                           : (struct counter_value){0};
    struct profile_counts *counts = merge->profile->counts;
    const struct counter_reading threads = reading_of(merge, counter, &sums->own[counter]);
    struct counter_reading total = reading_of(merge, counter, &whole);
    const bool has_total = counter < process->n_totals && merge->process.fate == FATE_FINISHED &&
                           !merge->builder->query.only_tid && (!total.reason || threads.reason);
    const double probes = (double)sums->probes[counter] * rate_of(merge, &threads);
    if (has_total && total.is_by_ticks && !threads.reason) {
        total.value =
            threads.value + round(total.value * unaccounted_share(&whole, &sums->own[counter]));
    } else if (has_total && !total.reason) {
        total.value = fmax(round(total.value - probes), fmax(threads.value, 0));
    } else if (!has_total) {
        total = threads;
        total.is_lower_bound |= !total.reason && sums->has_open_threads;
    }
    const uint32_t index = merge->counting.indexes[counter];
    if (index < COUNTER_LIMIT &&
        (has_total || sums->own[counter].source || sums->own[counter].reason)) {
        counts_add(counts, &counts->program, index, &total);
        counts->probes[index] += probes;
    }
}

static struct counter_list list_of(const Stored__Program *program)
{
    struct counter_list list = {.processor_kind = program->processor_kind};
    for (; list.count < program->n_counters && list.count < COUNTER_LIMIT; list.count++) {
        const Stored__Counter *stored = program->counters[list.count];
        struct counter_spec *spec = &list.specs[list.count];
        *spec = (struct counter_spec){.config = stored->config,
                                      .config1 = stored->config1,
                                      .type = stored->type,
                                      .modes = (uint8_t)stored->modes,
                                      .refusal = (uint8_t)stored->refusal,
                                      .is_approximate = stored->is_approximate != 0};
        snprintf(spec->name, sizeof spec->name, "%s", stored->name);
    }
    counter_list_make_printable(&list);
    return list;
}

void merge_process_counts(struct merge *merge, const Stored__Process *process)
{
    const struct counter_list list = list_of(merge->program);
    struct process_counting *counting = &merge->counting;
    counting->count = list.count;
    if (!list.count)
        return;
    if (!merge->profile->counts) {
        merge->profile->counts = xcalloc(1, sizeof *merge->profile->counts);
        merge->profile->counts->list.processor_kind = list.processor_kind;
    }
    struct profile_counts *counts = merge->profile->counts;
    for (uint32_t i = 0; i < list.count; i++)
        counting->indexes[i] = counts_index_of(counts, &list.specs[i]);
    const struct thread_sums sums = add_threads(merge, process);
    if (merge->builder->query.only_tid && !sums.has_wanted_thread)
        return;
    for (uint32_t i = 0; i < list.count; i++) {
        struct counter_value state = sums.own[i];
        if (state.marks & COUNTER_MARK_WHOLE_SPANS && state.running_ns)
            state.enabled_ns = state.running_ns;
        counting->states[i] = reading_of(merge, i, &state);
        counting->rates[i] = rate_of(merge, &counting->states[i]);
        add_total(merge, process, &sums, i);
    }
    counts->has_unfinished_process |= merge->process.fate != FATE_FINISHED;
    ARRAY_PUSH(counts->lifetimes,
               (struct lifetime){merge->process.started_ns, merge->process.ended_ns});
}

/* `stored` is the sum over those of the `parts` spans that were not `missed`. */
static void add_spans(const struct merge *merge, reading_array *readings, uint32_t counter,
                      double stored, uint64_t parts, uint64_t missed)
{
    const struct process_counting *counting = &merge->counting;
    struct counter_reading reading = counting->states[counter];
    if (missed >= parts && !reading.reason)
        reading = reading_of(merge, counter, &(struct counter_value){.reason = COUNTER_TOOK_TURNS});
    reading.value = reading.reason ? NAN : round(fmax(stored, 0) * counting->rates[counter]);
    reading.parts = parts - missed;
    counter_reading_extend(&reading, parts);
    counts_add(merge->profile->counts, readings, counting->indexes[counter], &reading);
}

void merge_call_counts(const struct merge *merge, const Stored__SlowCall *call,
                       reading_array *readings)
{
    for (uint32_t i = 0; i < merge->counting.count && i < call->n_counts; i++)
        add_spans(merge, readings, i, (double)call->counts[i], 1, call->counts[i] == COUNT_MISSED);
}

void merge_segment_counts(const struct merge *merge, const Stored__Segment *segment,
                          reading_array *readings)
{
    for (uint32_t i = 0; i < merge->counting.count; i++)
        add_spans(merge, readings, i, i < segment->n_counts ? (double)segment->counts[i] : 0,
                  segment->counted, i < segment->n_missed ? segment->missed[i] : 0);
}

/* Long calls are the likeliest to be missed, so the others' mean would be too low. All that was
 * counted inside the function is scaled by the share of its own time instead. */
static void add_estimate(const struct merge *merge, reading_array *readings, uint32_t counter,
                         const struct counter_value *outermost, uint64_t parts)
{
    struct counter_reading reading = reading_of(merge, counter, outermost);
    if (reading.reason == COUNTER_NOT_SCHEDULED)
        reading.reason = COUNTER_TOOK_TURNS;
    reading.parts = parts;
    counts_add(merge->profile->counts, readings, merge->counting.indexes[counter], &reading);
}

void merge_function_counts(const struct merge *merge, const Stored__Named *named,
                           struct profile_function *function)
{
    const struct process_counting *counting = &merge->counting;
    if (!counting->count || named->n_counts != counting->count)
        return;
    while (function->counts_per_call.count < merge->profile->counts->list.count)
        ARRAY_PUSH(function->counts_per_call, (struct distribution){.min = NAN, .max = NAN});
    for (uint32_t i = 0; i < counting->count; i++) {
        const Stored__FunctionCounts *stored = named->counts[i];
        struct distribution calls = {.min = NAN, .max = NAN};
        merge_durations(stored->per_call, counting->rates[i], &calls);
        /* Counts are whole, so the bucket from 3 to 4 holds nothing but threes. */
        ARRAY_EACH (bin, calls.bins)
            bin->ns -= counting->rates[i] / 2;
        distribution_settle(&calls);
        const struct counter_value with_turns =
            stored->with_turns ? value_of(stored->with_turns) : (struct counter_value){0};
        if (counter_value_missed_ns(&with_turns) && !counting->states[i].reason)
            add_estimate(merge, &function->counters, i, &with_turns,
                         calls.count + stored->missed_calls);
        else
            add_spans(merge, &function->counters, i, merge_bounded(stored->outermost), calls.count,
                      0);
        if (counting->indexes[i] < COUNTER_LIMIT && !counting->states[i].reason)
            distribution_merge(&function->counts_per_call.items[counting->indexes[i]], &calls);
        free(calls.bins.items);
    }
}
