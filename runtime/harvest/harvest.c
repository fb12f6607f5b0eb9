#include "runtime/harvest/harvest.h"

#include "runtime/harvest/census.h"
#include "runtime/harvest/recorder_reader.h"
#include "runtime/model/merge/counts.h"
#include "runtime/support/names.h"

#include <inttypes.h>
#include <math.h>

enum {
    LONGEST_TICK_NS = 1000
};

struct reader {
    struct source source;
    struct probe_file file;
    struct known_catalog *catalogs; /* by offset */
    int32_t rank;
    uint64_t blocks_left; /* so that a list with a loop comes to an end */
};

static bool read_block(struct reader *reader, uint64_t offset, void *block, size_t size)
{
    if (offset % PROFILE_HEADER_BYTES || reader->blocks_left-- == 0)
        return probe_file_damaged(&reader->file, "a list of blocks is broken");
    return probe_file_read(&reader->file, offset, block, size);
}

static struct known_catalog *read_catalog(struct reader *reader, uint64_t offset)
{
    struct catalog header = {0};
    if (!read_block(reader, offset, &header, sizeof header))
        return NULL;
    const bool has_size = header.size > sizeof header && header.size <= reader->file.length;
    struct catalog *catalog = has_size ? xmalloc(header.size) : NULL;
    if (!catalog || !probe_file_read(&reader->file, offset, catalog, header.size) ||
        catalog->size != header.size || !catalog_is_sound(catalog)) {
        free(catalog);
        probe_file_damaged(&reader->file, "a table of function names is broken");
        return NULL;
    }
    struct known_catalog *known = xcalloc(1, sizeof *known);
    known->offset = offset;
    known->catalog = catalog;
    HASH_ADD(hh, reader->catalogs, offset, sizeof offset, known);
    return known;
}

/* Reads the list up to the part that another process shares, and adds it oldest first. */
static bool read_catalogs(struct reader *reader, uint64_t offset)
{
    ARRAY_OF(struct known_catalog *) added = {0};
    struct known_catalog *rest = NULL;
    while (offset) {
        HASH_FIND(hh, reader->catalogs, &offset, sizeof offset, rest);
        struct known_catalog *known = rest ? NULL : read_catalog(reader, offset);
        if (!known)
            break;
        ARRAY_PUSH(added, known);
        offset = known->catalog->next;
    }
    ARRAY_EACH (known, added)
        if (*known == rest)
            probe_file_damaged(&reader->file, "a list of blocks is broken");
    while (added.count && !reader->file.problem) {
        struct known_catalog *known = added.items[--added.count];
        known->module = profile_add_catalog(reader->source.profile, known->catalog);
        known->next = rest;
        rest = known;
    }
    free(added.items);
    reader->source.catalogs = rest;
    return !reader->file.problem;
}

/* The recorders of a thread's signal handlers have its id too. Parts from `first` on are its
 * process's. */
static struct profile_part *part_of_thread(struct profile *profile, uint32_t first,
                                           struct process_id process,
                                           const struct recorder_block *head)
{
    struct profile_part *part = NULL;
    for (uint32_t i = first; i < profile->parts.count && !part; i++)
        part = profile->parts.items[i]->tid == head->tid ? profile->parts.items[i] : NULL;
    part = part ? part : profile_add_part(profile, process, "");
    part->tid = head->tid;
    part->threads += head->threads;
    if (head->threads) {
        char name[sizeof head->name + 1] = "";
        free(part->name);
        part->name = name_printable(memcpy(name, head->name, sizeof head->name));
    }
    return part;
}

/* Returns how many of them were wanted. */
static uint32_t read_recorders(struct reader *reader, struct process_id process)
{
    static struct recorder_block head;
    struct source *source = &reader->source;
    struct profile *profile = source->profile;
    const uint32_t first_part = profile->parts.count;
    uint32_t count = 0;
    for (uint64_t offset = source->process->recorders; offset; offset = head.next) {
        if (!read_block(reader, offset, &head, offsetof(struct recorder_block, extents)))
            break;
        if (profile->only_tid && head.tid != profile->only_tid)
            continue;
        if (profile->only_tid && head.threads > 1)
            ARRAY_PUSH(profile->warnings,
                       xasprintf("thread %" PRId32 " was recorded together with %" PRIu32
                                 " later threads, whose calls are included",
                                 head.tid, head.threads - 1));
        if (profile->split == SPLIT_THREADS)
            source->part = part_of_thread(profile, first_part, process, &head);
        if (profile->split == SPLIT_PROCESSES && !count)
            source->part = profile_add_part(profile, process, source->command);
        count++;
        if (!recorder_reader_add(source, offset))
            break;
    }
    profile_close_process(profile, process);
    return count;
}

static bool read_process(struct reader *reader, const struct census_entry *entry)
{
    const struct process_block *process = &entry->block;
    struct source *source = &reader->source;
    struct profile *profile = source->profile;
    if ((profile->only_pid && process->pid != profile->only_pid) ||
        (profile->wants_process && !profile->wants_process(process, profile->wants_context)))
        return true;
    char *command = xstrndup(process->command, sizeof process->command - 1);
    struct machine machine = reader->file.header.machine;
    machine_make_printable(&machine);
    const uint64_t reset_at = reader->file.header.reset_at;
    const struct profile_process added = {
        .pid = process->pid,
        .rank = reader->rank,
        .command = name_printable(command),
        .host = xstrdup(machine.host),
        .fate = entry->fate,
        .has_tsc = reader->file.header.clock_source == CLOCK_SOURCE_TSC,
        .clock_hz = 1e9 / source->ns_per_tick,
        .started_ns = source_wall_ns(source, process->started_ns),
        .ended_ns = source_wall_ns(source, process->latest.ns),
        .reset_at_ns = reset_at ? source_at_ns(source, reset_at) : NAN};
    free(command);
    source->process = process;
    source->command = added.command;
    counts_reader_add_process(source);
    const uint32_t recorders =
        read_catalogs(reader, process->catalogs)
            ? read_recorders(reader, (struct process_id){added.pid, added.rank})
            : 0;
    if (profile->only_tid && !recorders) {
        free(added.command);
        free(added.host);
        return !reader->file.problem;
    }
    if (!profile->processes.count) {
        profile->has_tsc = added.has_tsc;
        profile->clock_hz = added.clock_hz;
        profile->machine = machine;
    }
    ARRAY_PUSH(profile->processes, added);
    profile->reset_at_ns = fmax(profile->reset_at_ns, added.reset_at_ns);
    profile->unplanned_modules += process->unplanned_modules;
    return !reader->file.problem;
}

/* The rate comes from the longest stretch that any of the file's processes measured. */
static bool read_clock(struct reader *reader, const struct census *census)
{
    const struct profile_header *header = &reader->file.header;
    struct clock_sample latest = header->started;
    ARRAY_EACH (entry, census->processes)
        if (entry->block.latest.ns > latest.ns)
            latest = entry->block.latest;
    const bool has_tsc = header->clock_source == CLOCK_SOURCE_TSC;
    if (has_tsc &&
        (latest.ticks <= header->started.ticks ||
         (latest.ns - header->started.ns) / LONGEST_TICK_NS > latest.ticks - header->started.ticks))
        return probe_file_damaged(&reader->file, "its clock samples make no sense");
    struct source *source = &reader->source;
    source->ns_per_tick = has_tsc ? (double)(latest.ns - header->started.ns) /
                                        (double)(latest.ticks - header->started.ticks)
                                  : 1;
    struct profile *profile = source->profile;
    if (isnan(profile->timed_call_ns) && header->costs.timed_call) {
        profile->timed_call_ns = source_ns(source, header->costs.timed_call);
        profile->counted_call_ns = source_ns(source, header->costs.counted_call);
    }
    return true;
}

static void read_file(struct reader *reader)
{
    /* Whoever picks processes is watching them live, and follows them itself. */
    struct census census = reader->source.profile->wants_process ? census_list(&reader->file)
                                                                 : census_take(&reader->file);
    reader->blocks_left = reader->file.length / PROFILE_HEADER_BYTES + 1024; /* it may be growing */
    if (!reader->file.problem && census.processes.count && read_clock(reader, &census))
        while (census.processes.count &&
               read_process(reader, &census.processes.items[--census.processes.count]))
            continue;
    reader->source.profile->empty_files +=
        !reader->file.header.processes && !reader->file.header.faults;
    free(census.processes.items);
    machine_load_add(&reader->source.profile->load, &reader->file.header.machine.load);
    reader->source.profile->started_programs += reader->file.header.started_programs;
    reader->source.profile->lost_events += reader->file.header.lost_events;
    reader->source.profile->recording_faults |= reader->file.header.faults;
}

char *reader_add_file_of_run(struct profile *profile, int descriptor, int32_t rank,
                             const struct file_start *start)
{
    struct reader reader = {.source = {.profile = profile, .file = &reader.file}, .rank = rank};
    if (probe_file_open(&reader.file, descriptor)) {
        reader.source.start = start ? *start : run_clock_describe(&reader.file.header, NULL).start;
        read_file(&reader);
    }
    struct known_catalog *known = reader.catalogs;
    HASH_CLEAR(hh, reader.catalogs);
    while (known) {
        struct known_catalog *next = known->hh.next;
        free(known->catalog);
        free(known);
        known = next;
    }
    return reader.file.problem;
}

char *reader_add_file(struct profile *profile, int descriptor, int32_t rank)
{
    return reader_add_file_of_run(profile, descriptor, rank, NULL);
}
