#include "runtime/model/merge/counts.h"

#include "runtime/harvest/block_list.h"
#include "runtime/harvest/stored_durations.h"

#include <math.h>
#include <string.h>

/* Over a process's threads. */
struct thread_sums {
    struct counter_value own[COUNTER_LIMIT];
    uint64_t probes[COUNTER_LIMIT];
    bool has_open_threads;
    bool has_wanted_thread;
};

static struct counter_reading reading_of(const struct source *source, uint32_t counter,
                                         const struct counter_value *value)
{
    const bool has_tsc = source->file->header.clock_source == CLOCK_SOURCE_TSC;
    return counter_reading_make(
        &source->profile->counts->list.specs[source->counting.indexes[counter] % COUNTER_LIMIT],
        value, has_tsc ? 1e9 / source->ns_per_tick : NAN);
}

static void add_values(const struct source *source, reading_array *readings,
                       const struct counter_value *values, bool is_lower_bound)
{
    for (uint32_t i = 0; i < source->counting.count; i++) {
        struct counter_reading reading = reading_of(source, i, &values[i]);
        reading.is_lower_bound |= is_lower_bound && !reading.reason;
        if (values[i].source || values[i].reason)
            counts_add(source->profile->counts, readings, source->counting.indexes[i], &reading);
    }
}

static void add_thread(const struct source *source, const struct recorder_block *recorder,
                       struct thread_sums *sums)
{
    char name[sizeof recorder->name + 1] = "";
    struct counted_thread thread = {
        .pid = source->process->pid,
        .tid = recorder->tid,
        .threads = recorder->threads,
        .name = name_printable(memcpy(name, recorder->name, sizeof recorder->name))};
    add_values(source, &thread.counters, recorder->counters, recorder->open_threads != 0);
    ARRAY_PUSH(source->profile->counts->threads, thread);
    for (uint32_t i = 0; i < source->counting.count; i++) {
        counter_value_add(&sums->own[i], &recorder->counters[i]);
        sums->probes[i] += recorder->probes_counts[i];
    }
    sums->has_open_threads |= recorder->open_threads != 0;
    sums->has_wanted_thread = true;
}

static struct thread_sums add_threads(const struct source *source)
{
    static struct recorder_block recorder;
    struct thread_sums sums = {0};
    const int32_t only_tid = source->profile->only_tid;
    offset_array recorders = {0};
    block_list_read(source->file, source->process->recorders, &recorders);
    ARRAY_EACH (offset, recorders)
        if (probe_file_read(source->file, *offset, &recorder,
                            offsetof(struct recorder_block, fold)) &&
            recorder.threads && (!only_tid || recorder.tid == only_tid))
            add_thread(source, &recorder, &sums);
    free(recorders.items);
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
static double rate_of(const struct source *source, const struct counter_reading *reading)
{
    return (reading->source == COUNTER_SOURCE_TSC ? 1 / source->ns_per_tick : 1) /
           reading->running_share;
}

/* The process's own total also has what its threads did after their last events. */
static void add_total(const struct source *source, const struct thread_sums *sums, uint32_t counter)
{
    const struct process_block *process = source->process;
    struct profile_counts *counts = source->profile->counts;
    const struct counter_reading threads = reading_of(source, counter, &sums->own[counter]);
    struct counter_reading total = reading_of(source, counter, &process->counters[counter]);
    const bool has_total = process->has_counters && process->state != PROCESS_RUNNING &&
                           !source->profile->only_tid && (!total.reason || threads.reason);
    const double probes = (double)sums->probes[counter] * rate_of(source, &threads);
    if (has_total && total.is_sampled && !threads.reason) {
        total.value =
            threads.value + round(total.value * unaccounted_share(&process->counters[counter],
                                                                  &sums->own[counter]));
    } else if (has_total && !total.reason) {
        total.value = fmax(round(total.value - probes), fmax(threads.value, 0));
    } else if (!has_total) {
        total = threads;
        total.is_lower_bound |= !total.reason && sums->has_open_threads;
    }
    const uint32_t index = source->counting.indexes[counter];
    if (index < COUNTER_LIMIT &&
        (has_total || sums->own[counter].source || sums->own[counter].reason)) {
        counts_add(counts, &counts->program, index, &total);
        counts->probes[index] += probes;
    }
}

void counts_reader_add_process(struct source *source)
{
    struct counter_list list = source->file->header.settings.counters;
    counter_list_make_printable(&list);
    struct process_counting *counting = &source->counting;
    counting->count = list.count;
    if (!list.count)
        return;
    if (!source->profile->counts) {
        source->profile->counts = xcalloc(1, sizeof *source->profile->counts);
        source->profile->counts->list.processor_kind = list.processor_kind;
    }
    struct profile_counts *counts = source->profile->counts;
    for (uint32_t i = 0; i < list.count; i++)
        counting->indexes[i] = counts_index_of(counts, &list.specs[i]);
    const struct thread_sums sums = add_threads(source);
    if (source->profile->only_tid && !sums.has_wanted_thread)
        return;
    for (uint32_t i = 0; i < list.count; i++) {
        struct counter_value state = sums.own[i];
        if (state.marks & COUNTER_MARK_WHOLE_SPANS && state.running_ns)
            state.enabled_ns = state.running_ns;
        counting->states[i] = reading_of(source, i, &state);
        counting->rates[i] = rate_of(source, &counting->states[i]);
        add_total(source, &sums, i);
    }
    counts->has_unfinished_process |= source->process->state == PROCESS_RUNNING;
    ARRAY_PUSH(counts->lifetimes,
               (struct lifetime){source_wall_ns(source, source->process->started_ns),
                                 source_wall_ns(source, source->process->latest.ns)});
}

/* `stored` is the sum over those of the `parts` spans that were not `missed`. */
static void add_spans(const struct source *source, reading_array *readings, uint32_t counter,
                      double stored, uint64_t parts, uint64_t missed)
{
    const struct process_counting *counting = &source->counting;
    struct counter_reading reading = counting->states[counter];
    if (missed >= parts && !reading.reason)
        reading =
            reading_of(source, counter, &(struct counter_value){.reason = COUNTER_TOOK_TURNS});
    reading.value = reading.reason ? NAN : round(fmax(stored, 0) * counting->rates[counter]);
    reading.parts = parts - missed;
    counter_reading_extend(&reading, parts);
    counts_add(source->profile->counts, readings, counting->indexes[counter], &reading);
}

void counts_reader_add_spans(const struct source *source, reading_array *readings,
                             const uint64_t *stored, uint64_t parts)
{
    for (uint32_t i = 0; i < source->counting.count; i++)
        add_spans(source, readings, i, (double)stored[i], parts,
                  stored[i] == COUNT_MISSED ? parts : 0);
}

void counts_reader_add_segment(const struct source *source, const struct fold *fold,
                               const struct segment_stats *stored, reading_array *readings)
{
    uint64_t missed[COUNTER_LIMIT] = {0};
    if (fold_holds(fold, stored->missed, sizeof missed))
        memcpy(missed, fold->heap + stored->missed, sizeof missed);
    for (uint32_t i = 0; i < source->counting.count; i++)
        add_spans(source, readings, i, (double)stored->counters[i], stored->counted, missed[i]);
}

/* Long calls are the likeliest to be missed, so the others' mean would be too low. All that was
 * counted inside the function is scaled by the share of its own time instead. */
static void add_estimate(const struct source *source, reading_array *readings, uint32_t counter,
                         const struct counter_value *outermost, uint64_t parts)
{
    struct counter_reading reading = reading_of(source, counter, outermost);
    if (reading.reason == COUNTER_NOT_SCHEDULED)
        reading.reason = COUNTER_TOOK_TURNS;
    reading.parts = parts;
    counts_add(source->profile->counts, readings, source->counting.indexes[counter], &reading);
}

void counts_reader_add_function(const struct source *source, const struct fold *fold,
                                const struct named_function *named,
                                struct profile_function *function)
{
    const struct process_counting *counting = &source->counting;
    if (!counting->count ||
        !fold_holds(fold, named->counters, counting->count * sizeof(struct function_stats)))
        return;
    const bool has_turns =
        fold_holds(fold, named->turns, counting->count * sizeof(struct counter_turns));
    while (function->counts_per_call.count < source->profile->counts->list.count)
        ARRAY_PUSH(function->counts_per_call, (struct distribution){.min = NAN, .max = NAN});
    for (uint32_t i = 0; i < counting->count; i++) {
        const struct function_stats *stats = FOLD_AT(fold, function_stats, named->counters) + i;
        struct distribution calls = {.min = NAN, .max = NAN};
        stored_durations_add(fold, stats, counting->rates[i], &calls);
        /* Counts are whole, so the bucket from 3 to 4 holds nothing but threes. */
        ARRAY_EACH (bin, calls.bins)
            bin->ns -= counting->rates[i] / 2;
        distribution_settle(&calls);
        const struct counter_turns *turns =
            has_turns ? FOLD_AT(fold, counter_turns, named->turns) + i : NULL;
        if (turns && counter_value_missed_ns(&turns->outermost) && !counting->states[i].reason)
            add_estimate(source, &function->counters, i, &turns->outermost,
                         calls.count + turns->missed_calls);
        else
            add_spans(source, &function->counters, i,
                      ((double)stats->sum - (double)stats->recursive_sum) / (1 << TIME_UNIT_SHIFT),
                      calls.count, 0);
        if (counting->indexes[i] < COUNTER_LIMIT && !counting->states[i].reason)
            distribution_merge(&function->counts_per_call.items[counting->indexes[i]], &calls);
        free(calls.bins.items);
    }
}
