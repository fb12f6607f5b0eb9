#include "runtime/harvest/wiping.h"

#include "runtime/harvest/block_list.h"
#include "runtime/harvest/census.h"
#include "runtime/harvest/stack_names.h"
#include "runtime/inside/system/resize_lock.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A file server need not pass another machine's lock on, so the lock only speaks for this one. */
static bool has_no_writer(const struct journal_file *file, const struct census *census)
{
    return !census->is_mapped &&
           (census->is_original || strncmp(file->header.machine.host, machine_describe().host,
                                           sizeof file->header.machine.host) == 0);
}

/* An exec that has begun may yet fail. */
static bool has_ended(const struct journal_file *file, const struct census *census,
                      const struct census_entry *entry)
{
    return (entry->block.state == PROCESS_EXITED || !entry->is_present) &&
           (entry->fate != FATE_UNKNOWN || has_no_writer(file, census));
}

/* One without a process has yet to be mapped. */
bool wiping_is_finished(struct journal_file *file, bool is_run_deserted)
{
    struct census census = census_take(file);
    bool is_finished = census.processes.count && (!census.is_mapped || is_run_deserted);
    ARRAY_EACH (entry, census.processes)
        is_finished &= has_ended(file, &census, entry);
    free(census.processes.items);
    return is_finished && !file->problem;
}

/* Also notes which were killed, as a copy of the journal could not tell. */
static offset_array find_ended_recorders(struct journal_file *file, const struct census *census)
{
    offset_array recorders = {0};
    ARRAY_EACH (entry, census->processes) {
        if (entry->fate == FATE_KILLED && !census->is_mapped)
            journal_file_write(file, entry->offset + offsetof(struct process_block, fate),
                               &(uint32_t){FATE_KILLED}, sizeof entry->block.fate);
        if (has_ended(file, census, entry))
            block_list_read(file, entry->block.recorders, &recorders);
    }
    return recorders;
}

struct journal_end {
    int descriptor;
    struct profile_header *header; /* mapped */
};

static uint64_t append(void *context, const byte_array *bytes)
{
    const struct journal_end *end = context;
    struct profile_header *header = end->header;
    if (!resize_lock(header))
        return 0;
    const uint64_t size = round_up(bytes->count, PAGE_BYTES);
    const uint64_t offset = __atomic_fetch_add(&header->used, size, __ATOMIC_SEQ_CST);
    if (offset + size > header->size && ftruncate(end->descriptor, (off_t)(offset + size)) == 0)
        __atomic_store_n(&header->size, offset + size, __ATOMIC_SEQ_CST);
    resize_unlock(header);
    return offset + size <= header->size && pwrite(end->descriptor, bytes->items, bytes->count,
                                                   (off_t)offset) == bytes->count
               ? offset
               : 0;
}

void wiping_wipe_stacks(struct journal_file *file, struct code_files *code_files)
{
    struct journal_end end = {
        file->descriptor,
        mmap(NULL, PROFILE_HEADER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file->descriptor, 0)};
    if (end.header == MAP_FAILED)
        return;
    struct census census = census_take(file);
    if (census.processes.count && !census.is_mapped && census.is_original)
        resize_unlock(end.header); /* its holder was killed */
    offset_array recorders = find_ended_recorders(file, &census);
    struct recorder_block recorder;
    /* The other threads of an exiting process still fill their rings, but keep no more stacks. */
    ARRAY_EACH (offset, recorders)
        if (journal_file_read(file, *offset, &recorder, offsetof(struct recorder_block, ring)))
            stack_names_store(file, code_files, &recorder, append, &end);
    munmap(end.header, PROFILE_HEADER_BYTES);
    free(recorders.items);
    free(census.processes.items);
}
