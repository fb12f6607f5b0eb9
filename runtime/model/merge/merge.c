#include "runtime/model/merge/merge.h"

#include "runtime/model/merge/counts.h"
#include "runtime/model/merge/samples.h"
#include "runtime/model/merge/state.h"
#include "runtime/support/hash.h"
#include "runtime/support/names.h"

#include <inttypes.h>
#include <stdio.h>

/* The records of a thread's signal handlers have its id too. */
struct thread_part {
    int32_t tid;
    struct profile_part *part;
    UT_hash_handle hh;
};

struct profile_function *merge_function(const struct merge *merge, uint32_t id)
{
    ARRAY_EACH (known, merge->process_catalogs)
        if (id < FUNCTION_ID_LIMIT && catalog_entry_of((*known)->catalog, id))
            return builder_function((*known)->module, (*known)->catalog,
                                    id - (*known)->catalog->first_id);
    return NULL;
}

struct value_names merge_value_names(const struct merge *merge, uint32_t id)
{
    const char *list = "";
    ARRAY_EACH (known, merge->process_catalogs) {
        const struct catalog_entry *entry = catalog_entry_of((*known)->catalog, id);
        list = entry && entry->values ? catalog_string((*known)->catalog, entry->values) : list;
    }
    return call_values_names(&merge->profile->value_names, list);
}

static struct machine machine_of(const Stored__Machine *stored)
{
    struct machine machine = {0};
    if (!stored)
        return machine;
    machine.cpu_count = stored->cpu_count;
    machine.started_at = stored->started_at_s;
    machine.load =
        (struct machine_load){stored->running_ns, stored->waiting_ns, stored->preemptions,
                              stored->processes, stored->lone_processes};
    snprintf(machine.host, sizeof machine.host, "%s", stored->host);
    snprintf(machine.kernel, sizeof machine.kernel, "%s", stored->kernel);
    snprintf(machine.cpu, sizeof machine.cpu, "%s", stored->cpu);
    machine_make_printable(&machine);
    return machine;
}

static void take_program(struct recording_sink *sink, const Stored__Program *program,
                         const struct trace_file *trace_file)
{
    struct merge *merge = (struct merge *)sink;
    struct profile *profile = merge->profile;
    merge->program = program;
    merge->trace_file = *trace_file;
    merge->machine = machine_of(program->machine);
    merge_sampling(merge);
    if (!merge->has_start)
        merge->start = (struct file_start){0, program->started_ns, program->wall_ns};
    if (isnan(profile->timed_call_ns) && program->timed_call > 0 && program->ns_per_tick > 0) {
        profile->timed_call_ns = merge_ns(merge, program->timed_call);
        profile->counted_call_ns = merge_ns(merge, program->counted_call);
    }
    machine_load_add(&profile->load, &merge->machine.load);
    profile->lost_events += program->lost_events;
    merge->builder->empty_recordings += program->ns_per_tick == 0 && !program->faults;
    merge->builder->started_programs += program->started_programs;
    merge->builder->programs_at_risk += program->programs_at_risk;
    merge->builder->recording_faults |= program->faults;
}

static void close_process(struct merge *merge)
{
    struct profile *profile = merge->profile;
    const struct profile_process *process = &merge->process;
    if (!process->command)
        return;
    builder_close_process(merge->builder, (struct process_id){process->pid, process->rank});
    HASH_FREE_ALL(merge->thread_parts);
    if (merge->builder->query.only_tid && !merge->thread_count) {
        free(process->command);
        free(process->host);
    } else {
        if (!profile->processes.count) {
            profile->has_tsc = process->has_tsc;
            profile->clock_hz = process->clock_hz;
            profile->machine = merge->machine;
        }
        ARRAY_PUSH(profile->processes, *process);
        profile->reset_at_ns = fmax(profile->reset_at_ns, process->reset_at_ns);
        merge->builder->unplanned_modules += merge->unplanned_modules;
    }
    merge->process.command = NULL;
}

static void take_catalog(struct recording_sink *sink, const struct catalog *catalog)
{
    struct merge *merge = (struct merge *)sink;
    close_process(merge); /* which points into the array */
    ARRAY_PUSH(merge->catalogs, (struct merged_catalog){.catalog = catalog});
}

static bool wants_process(struct recording_sink *sink, const Stored__Process *process)
{
    const struct profile_query *query = &((struct merge *)sink)->builder->query;
    return (!query->only_pid || process->pid == query->only_pid) &&
           (!query->wants_process || query->wants_process(process, query->wants_context));
}

/* Those that no earlier process had go into the profile, the oldest first. */
static void list_catalogs(struct merge *merge, uint64_t number)
{
    merge->process_catalogs.count = 0;
    for (uint64_t limit = merge->catalogs.count; number && number <= limit;) {
        struct merged_catalog *known = &merge->catalogs.items[number - 1];
        ARRAY_PUSH(merge->process_catalogs, known);
        limit = number - 1;
        number = known->catalog->next;
    }
    for (uint32_t i = merge->process_catalogs.count; i-- > 0;) {
        struct merged_catalog *known = merge->process_catalogs.items[i];
        if (!known->is_added)
            known->module = builder_add_catalog(merge->builder, known->catalog);
        known->is_added = true;
    }
}

static enum process_fate fate_of(const Stored__Process *process)
{
    switch (process->fate) {
    case STORED__PROCESS__FATE__RUNNING:
        return FATE_RUNNING;
    case STORED__PROCESS__FATE__KILLED:
        return FATE_KILLED;
    case STORED__PROCESS__FATE__FINISHED:
        return FATE_FINISHED;
    default:
        return FATE_UNKNOWN;
    }
}

static void take_process(struct recording_sink *sink, const Stored__Process *process)
{
    struct merge *merge = (struct merge *)sink;
    const Stored__Program *program = merge->program;
    close_process(merge);
    if (merge->builder->refusal)
        return;
    merge->process = (struct profile_process){
        .pid = process->pid,
        .rank = program->rank,
        .command = name_printable(process->command),
        .host = xstrdup(merge->machine.host),
        .fate = fate_of(process),
        .has_tsc = program->has_cycle_clock,
        .clock_hz = 1e9 / program->ns_per_tick,
        .started_ns = merge_wall_ns(merge, process->started_ns),
        .ended_ns = merge_wall_ns(merge, process->ended_ns),
        .reset_at_ns = program->reset_at ? merge_at_ns(merge, program->reset_at) : NAN};
    merge->unplanned_modules = process->unplanned_modules;
    merge->thread_count = 0;
    merge_process_counts(merge, process);
    list_catalogs(merge, process->catalog);
}

static struct profile_part *part_of_thread(struct merge *merge, struct process_id process,
                                           const Stored__Thread *thread)
{
    struct thread_part *known = NULL;
    HASH_FIND(hh, merge->thread_parts, &thread->tid, sizeof thread->tid, known);
    if (!known) {
        known = xmalloc(sizeof *known);
        *known = (struct thread_part){.tid = thread->tid,
                                      .part = builder_add_part(merge->profile, process, "")};
        HASH_ADD(hh, merge->thread_parts, tid, sizeof known->tid, known);
    }
    struct profile_part *part = known->part;
    part->tid = thread->tid;
    part->threads += thread->threads;
    if (thread->threads) {
        free(part->name);
        part->name = name_printable(thread->name);
    }
    return part;
}

static void take_thread(struct recording_sink *sink, const Stored__Thread *thread)
{
    struct merge *merge = (struct merge *)sink;
    const struct profile_query *query = &merge->builder->query;
    const struct process_id process = {merge->process.pid, merge->process.rank};
    if (!merge->process.command || (query->only_tid && thread->tid != query->only_tid))
        return;
    if (query->only_tid && thread->threads > 1)
        ARRAY_PUSH(merge->profile->warnings,
                   xasprintf("thread %" PRId32 " was recorded together with %" PRIu32
                             " later threads, whose calls are included",
                             thread->tid, thread->threads - 1));
    if (query->split == SPLIT_THREADS)
        merge->part = part_of_thread(merge, process, thread);
    if (query->split == SPLIT_PROCESSES && !merge->thread_count)
        merge->part = builder_add_part(merge->profile, process, merge->process.command);
    merge->thread_count++;
    if (merge->profile->sampling) {
        merge_samples(merge, thread);
        return;
    }
    merge_functions(merge, thread);
    if (query->wants_tree && thread->tree)
        merge_tree(merge, thread->tree);
    merge_transactions(merge, thread);
    merge_trace(merge, thread);
}

static void end(struct recording_sink *sink)
{
    struct merge *merge = (struct merge *)sink;
    close_process(merge);
    free(merge->process_catalogs.items);
    free(merge->catalogs.items);
    free(merge);
}

struct recording_sink *merge_begin(struct profile_builder *builder, const struct file_start *start)
{
    struct merge *merge = xmalloc(sizeof *merge);
    *merge = (struct merge){.sink = {.wants_tree = builder->query.wants_tree,
                                     .is_watching = builder->query.wants_process != NULL,
                                     .program = take_program,
                                     .catalog = take_catalog,
                                     .wants_process = wants_process,
                                     .process = take_process,
                                     .thread = take_thread,
                                     .end = end},
                            .builder = builder,
                            .profile = builder->profile,
                            .start = start ? *start : (struct file_start){0},
                            .has_start = start != NULL};
    return &merge->sink;
}
