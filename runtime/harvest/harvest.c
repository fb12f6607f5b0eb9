#include "runtime/harvest/harvest.h"

#include "runtime/counters/reading.h"
#include "runtime/harvest/block_list.h"
#include "runtime/harvest/census.h"
#include "runtime/harvest/recorder_reader.h"
#include "runtime/support/hash.h"

#include <string.h>
#include <unistd.h>

enum {
    NS_PER_SECOND = 1000000000
};

struct reader {
    struct harvest harvest;
    struct listed_catalog *catalogs; /* by offset */
    uint64_t blocks_left;            /* so that a list with a loop comes to an end */
};

static bool read_block(struct reader *reader, uint64_t offset, void *block, size_t size)
{
    if (offset % JOURNAL_BLOCK_BYTES || reader->blocks_left-- == 0)
        return journal_file_damaged(reader->harvest.file, "a list of blocks is broken");
    return journal_file_read(reader->harvest.file, offset, block, size);
}

static struct listed_catalog *read_catalog(struct reader *reader, uint64_t offset)
{
    struct catalog header = {0};
    if (!read_block(reader, offset, &header, sizeof header))
        return NULL;
    const bool has_size =
        header.size > sizeof header && header.size <= reader->harvest.file->length;
    struct catalog *catalog = has_size ? xmalloc(header.size) : NULL;
    if (!catalog || !journal_file_read(reader->harvest.file, offset, catalog, header.size) ||
        catalog->size != header.size || !catalog_is_sound(catalog)) {
        free(catalog);
        journal_file_damaged(reader->harvest.file, "a table of function names is broken");
        return NULL;
    }
    struct listed_catalog *known = xcalloc(1, sizeof *known);
    known->offset = offset;
    known->catalog = catalog;
    HASH_ADD(hh, reader->catalogs, offset, sizeof offset, known);
    return known;
}

/* Reads the list up to the part that another process shares, and hands it on oldest first. */
static bool read_catalogs(struct reader *reader, uint64_t offset)
{
    struct harvest *harvest = &reader->harvest;
    uint32_t number = HASH_COUNT(reader->catalogs);
    ARRAY_OF(struct listed_catalog *) added = {0};
    struct listed_catalog *rest = NULL;
    while (offset) {
        HASH_FIND(hh, reader->catalogs, &offset, sizeof offset, rest);
        struct listed_catalog *known = rest ? NULL : read_catalog(reader, offset);
        if (!known)
            break;
        ARRAY_PUSH(added, known);
        offset = known->catalog->next;
    }
    if (rest && !rest->number)
        journal_file_damaged(harvest->file, "a list of blocks is broken");
    while (added.count && !harvest->file->problem) {
        struct listed_catalog *known = added.items[--added.count];
        known->number = ++number;
        known->previous = rest;
        known->catalog->next = rest ? rest->number : 0;
        harvest->sink->catalog(harvest->sink, known->catalog);
        rest = known;
    }
    free(added.items);
    harvest->catalogs = rest;
    return !harvest->file->problem;
}

Stored__Count *harvest_count(struct harvest *harvest, const struct counter_value *value)
{
    Stored__Count *count = PROTO_NEW(&harvest->memory, count);
    count->count = value->count;
    count->enabled_ns = value->enabled_ns;
    count->running_ns = value->running_ns;
    count->source = value->source;
    count->reason = value->reason;
    count->marks = value->marks;
    return count;
}

static void add_thread_counts(struct harvest *harvest, uint64_t offset, Stored__Process *process)
{
    struct obstack *memory = &harvest->memory;
    struct recorder_block recorder;
    if (!journal_file_read(harvest->file, offset, &recorder,
                           offsetof(struct recorder_block, fold)) ||
        !recorder.threads)
        return;
    Stored__ThreadCounts *counts = PROTO_NEW(memory, thread_counts);
    counts->tid = recorder.tid;
    counts->threads = recorder.threads;
    counts->name = proto_text(memory, recorder.name, sizeof recorder.name);
    counts->is_open = recorder.open_threads != 0;
    for (uint32_t i = 0; i < harvest->counter_count; i++) {
        PROTO_PUSH(memory, counts, own, harvest_count(harvest, &recorder.counters[i]));
        PROTO_PUSH(memory, counts, probes, recorder.probes_counts[i]);
    }
    PROTO_PUSH(memory, process, thread_counts, counts);
}

static Stored__Process *describe_process(struct harvest *harvest, const struct census_entry *entry)
{
    static const Stored__Process__Fate fates[] = {[FATE_RUNNING] = STORED__PROCESS__FATE__RUNNING,
                                                  [FATE_KILLED] = STORED__PROCESS__FATE__KILLED,
                                                  [FATE_FINISHED] =
                                                      STORED__PROCESS__FATE__FINISHED};
    const struct process_block *block = &entry->block;
    Stored__Process *process = PROTO_NEW(&harvest->memory, process);
    process->pid = block->pid;
    process->parent_pid = block->parent_pid;
    process->command = proto_text(&harvest->memory, block->command, sizeof block->command - 1);
    process->fate = fates[entry->fate];
    process->started_ns = block->started_ns;
    process->ended_ns = block->latest.ns;
    process->unplanned_modules = block->unplanned_modules;
    for (uint32_t i = 0; block->has_counters && i < harvest->counter_count; i++)
        PROTO_PUSH(&harvest->memory, process, totals, harvest_count(harvest, &block->counters[i]));
    return process;
}

static void read_process(struct reader *reader, const struct census_entry *entry)
{
    struct harvest *harvest = &reader->harvest;
    struct recording_sink *sink = harvest->sink;
    Stored__Process *process = describe_process(harvest, entry);
    offset_array recorders = {0};
    if ((!sink->wants_process || sink->wants_process(sink, process)) &&
        read_catalogs(reader, entry->block.catalogs)) {
        harvest->process = &entry->block;
        process->catalog = harvest->catalogs ? harvest->catalogs->number : 0;
        block_list_read(harvest->file, entry->block.recorders, &recorders);
        for (uint32_t i = 0; harvest->counter_count && i < recorders.count; i++)
            add_thread_counts(harvest, recorders.items[i], process);
        sink->process(sink, process);
    }
    for (uint32_t i = 0; i < recorders.count && !harvest->file->problem; i++)
        recorder_reader_hand_on(harvest, recorders.items[i]);
    free(recorders.items);
    obstack_free(&harvest->memory, process);
}

/* The rate comes from the longest stretch that any of the journal's processes measured. */
static double measure_tick(struct journal_file *file, const struct census *census)
{
    const struct clock_reading started = file->header.started;
    struct clock_reading latest = started;
    ARRAY_EACH (entry, census->processes)
        if (entry->block.latest.ns > latest.ns)
            latest = entry->block.latest;
    if (!census->processes.count || file->header.clock_source != CLOCK_SOURCE_TSC)
        return census->processes.count > 0;
    if (latest.ticks > started.ticks &&
        (latest.ns - started.ns) / LONGEST_TICK_NS < latest.ticks - started.ticks)
        return (double)(latest.ns - started.ns) / (double)(latest.ticks - started.ticks);
    return journal_file_damaged(file, "its clock readings make no sense");
}

static Stored__Machine *describe_machine(struct obstack *memory,
                                         const struct profile_header *header)
{
    struct machine machine = header->machine;
    machine_make_printable(&machine);
    char architecture[sizeof header->architecture + 1] = "";
    memcpy(architecture, header->architecture, sizeof header->architecture);
    return proto_machine(memory, &machine, *architecture ? architecture : "x86_64");
}

static void add_counters(struct obstack *memory, struct counter_list list, Stored__Program *program)
{
    counter_list_make_printable(&list);
    program->processor_kind = list.processor_kind;
    for (const struct counter_spec *spec = list.specs; spec < list.specs + list.count; spec++) {
        Stored__Counter *counter = proto_counter(memory, spec);
        PROTO_PUSH(memory, program, counters, counter);
    }
}

static Stored__Program *describe_program(struct harvest *harvest, struct journal_label label)
{
    const struct profile_header *header = &harvest->file->header;
    Stored__Program *program = PROTO_NEW(&harvest->memory, program);
    program->machine = describe_machine(&harvest->memory, header);
    program->rank = label.rank;
    program->wall_ns = harvest_summary(harvest->file, label).wall_ns;
    program->started_ns = header->started.ns;
    program->started_at = header->started.ticks;
    program->ns_per_tick = harvest->ns_per_tick;
    program->has_cycle_clock = header->clock_source == CLOCK_SOURCE_TSC;
    program->reset_at = header->reset_at;
    program->timed_call = ticks_of(header->costs.timed_call);
    program->counted_call = ticks_of(header->costs.counted_call);
    program->slowest = header->settings.slowest;
    program->is_traced = header->settings.trace_mode != TRACE_MODE_OFF;
    program->is_trace_cut = header->is_trace_cut != 0;
    program->lost_events = header->lost_events;
    program->faults = header->faults;
    program->started_programs = header->started_programs;
    program->programs_at_risk = header->programs_at_risk;
    add_counters(&harvest->memory, header->settings.counters, program);
    return program;
}

struct recording_summary harvest_summary(const struct journal_file *file,
                                         struct journal_label label)
{
    const struct profile_header *header = &file->header;
    struct machine machine = header->machine;
    machine_make_printable(&machine);
    struct recording_summary summary = {
        .started_ns = header->started.ns,
        .wall_ns = label.wall_ns ? label.wall_ns : (uint64_t)machine.started_at * NS_PER_SECOND,
        .reset_at = header->reset_at,
        .reports = header->settings.reports,
        .has_cycle_clock = header->clock_source == CLOCK_SOURCE_TSC};
    _Static_assert(sizeof summary.host == sizeof machine.host, "it is copied whole");
    memcpy(summary.host, machine.host, sizeof summary.host);
    return summary;
}

static enum chunk_outcome load_chunk(int descriptor, const Stored__TraceChunk *chunk,
                                     uint8_t *calls)
{
    struct journal_file file = {.descriptor = descriptor};
    struct trace_chunk after;
    const bool is_read =
        journal_file_read(&file, chunk->offset + sizeof after, calls, chunk->size) &&
        journal_file_read(&file, chunk->offset, &after, sizeof after);
    free(file.problem);
    return !is_read                            ? CHUNK_FAILED
           : after.sequence == chunk->sequence ? CHUNK_LOADED
                                               : CHUNK_OVERWRITTEN;
}

void harvest_journal(struct journal_file *file, struct journal_label label,
                     struct code_files *code_files, struct recording_sink *sink)
{
    struct census census = sink->is_watching ? census_list(file) : census_take(file);
    struct reader reader = {.harvest = {.file = file,
                                        .sink = sink,
                                        .code_files = code_files,
                                        .ns_per_tick = measure_tick(file, &census)},
                            .blocks_left =
                                file->length / JOURNAL_BLOCK_BYTES + 1024}; /* it may be growing */
    struct harvest *harvest = &reader.harvest;
    proto_begin(&harvest->memory);
    const Stored__Program *program = describe_program(harvest, label);
    harvest->counter_count = (uint32_t)program->n_counters;
    sink->program(sink, program, &(struct trace_file){file->descriptor, true, load_chunk});
    while (census.processes.count && !file->problem)
        read_process(&reader, &census.processes.items[--census.processes.count]);
    sink->end(sink);
    HASH_EACH (known, reader.catalogs)
        free(known->catalog);
    HASH_FREE_ALL(reader.catalogs);
    proto_end(&harvest->memory);
    free(harvest->totals_by_id.items);
    free(census.processes.items);
}
