/* Finishes the parts of a .probe file that nothing will write to again. */
#include "runtime/harvest/block_list.h"
#include "runtime/harvest/census.h"
#include "runtime/harvest/stack_names.h"
#include "runtime/inside/system/resize_lock.h"
#include "runtime/inside/system/syscall.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct survey {
    offset_array ended_recorders;
    bool is_abandoned;
    bool is_own; /* the exiting process recorded into it */
    bool has_running_process;
    bool has_running_thread; /* in a process that is ending */
};

static bool is_of_this_host(const struct probe_file *file)
{
    const struct machine here = machine_describe();
    return strncmp(file->header.machine.host, here.host, sizeof here.host) == 0;
}

/* A file server need not pass another machine's lock on, so a file that seems unused is only taken
 * for abandoned if each process is accounted for. */
static struct survey survey_file(struct probe_file *file, int32_t exiting_pid)
{
    static struct recorder_block recorder;
    struct census census = census_take(file);
    struct survey survey = {.is_abandoned = !census.is_mapped};
    const bool has_no_writer = !census.is_mapped && (census.is_original || is_of_this_host(file));
    ARRAY_EACH (entry, census.processes) {
        const struct process_block *process = &entry->block;
        /* An exec that has begun may yet fail. */
        const bool may_go_on = process->state != PROCESS_EXITED && entry->is_present;
        if (entry->fate == FATE_KILLED && !census.is_mapped)
            probe_file_write(file, entry->offset + offsetof(struct process_block, fate),
                             &(uint32_t){FATE_KILLED}, sizeof process->fate);
        survey.is_abandoned &= entry->fate != FATE_UNKNOWN || process->fate != FATE_NOT_NOTED;
        survey.has_running_process |= may_go_on || process->state == PROCESS_RUNNING;
        survey.is_own |= process->pid == exiting_pid && process->state == PROCESS_EXITED;
        if (!may_go_on && (entry->fate != FATE_UNKNOWN || has_no_writer || process->fate))
            block_list_read(file, process->recorders, &survey.ended_recorders);
    }
    free(census.processes.items);
    ARRAY_EACH (offset, survey.ended_recorders)
        if (probe_file_read(file, *offset, &recorder, offsetof(struct recorder_block, extents)))
            survey.has_running_thread |= recorder.seen_at != 0;
    return survey;
}

struct sealing {
    int descriptor;
    struct profile_header *header; /* mapped */
};

static uint64_t append(void *context, const byte_array *bytes)
{
    const struct sealing *sealing = context;
    struct profile_header *header = sealing->header;
    if (!resize_lock(header))
        return 0;
    const uint64_t size = round_up(bytes->count, PAGE_BYTES);
    const uint64_t offset = __atomic_fetch_add(&header->used, size, __ATOMIC_SEQ_CST);
    if (offset + size > header->size && ftruncate(sealing->descriptor, (off_t)(offset + size)) == 0)
        __atomic_store_n(&header->size, offset + size, __ATOMIC_SEQ_CST);
    resize_unlock(header);
    return offset + size <= header->size && pwrite(sealing->descriptor, bytes->items, bytes->count,
                                                   (off_t)offset) == bytes->count
               ? offset
               : 0;
}

static void name_stacks(struct probe_file *file, const struct survey *survey,
                        struct profile_header *header)
{
    static struct recorder_block recorder;
    ARRAY_EACH (offset, survey->ended_recorders)
        if (probe_file_read(file, *offset, &recorder, offsetof(struct recorder_block, ring)))
            stack_names_store(file, &recorder, append, &(struct sealing){file->descriptor, header});
}

/* A writer adds to `used` and then reads `size`; this clears `size` and then reads `used`. So
 * either its block is kept here, or it sees that it must lengthen the file again. */
static void trim(int descriptor, struct profile_header *header)
{
    if (!resize_lock(header))
        return;
    uint64_t size = __atomic_exchange_n(&header->size, 0, __ATOMIC_SEQ_CST);
    const uint64_t used = __atomic_load_n(&header->used, __ATOMIC_SEQ_CST);
    if (used < size && ftruncate(descriptor, (off_t)used) == 0)
        size = used;
    __atomic_store_n(&header->size, size, __ATOMIC_SEQ_CST);
    resize_unlock(header);
}

static void seal(struct probe_file *file, int32_t exiting_pid)
{
    struct profile_header *header =
        mmap(NULL, PROFILE_HEADER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file->descriptor, 0);
    if (header == MAP_FAILED)
        return;
    const struct survey survey = survey_file(file, exiting_pid);
    const bool is_abandoned = survey.is_abandoned;
    if (is_abandoned)
        resize_unlock(header); /* its holder was killed */
    const bool has_stopped = is_abandoned || (survey.is_own && !survey.has_running_process);
    /* The other threads of an exiting process still fill their rings, but keep no more stacks. */
    if (!file->problem)
        name_stacks(file, &survey, header);
    const uint64_t used = __atomic_load_n(&header->used, __ATOMIC_SEQ_CST);
    if (!file->problem && has_stopped && (is_abandoned || !survey.has_running_thread)) {
        if (is_abandoned || !header->is_confined)
            trim(file->descriptor, header);
        file->header.used = used;
        if (header->processes == file->header.processes && used <= header->size) {
            header->sealed_crc = probe_file_checksum(file, used);
            __atomic_store_n(&header->sealed_size, used, __ATOMIC_RELEASE);
        }
    }
    munmap(header, PROFILE_HEADER_BYTES);
    free(survey.ended_recorders.items);
}

void probe_file_seal(struct probe_file *file, int32_t exiting_pid)
{
    /* A file without a process is one whose program has yet to map it. */
    if (!probe_file_is_sealed(file) && file->header.processes)
        seal(file, exiting_pid);
}

void probe_file_unseal(struct probe_file *file)
{
    file->header.sealed_size = 0;
    probe_file_write(file, offsetof(struct profile_header, sealed_size), &file->header.sealed_size,
                     sizeof file->header.sealed_size);
}
