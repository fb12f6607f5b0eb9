#include "runtime/sampling/tally.h"

#include <stdio.h>

struct tally_file *tally_file_of(struct tally *tally, const char *path, const char *build_id)
{
    const size_t path_size = strlen(path) + 1;
    const size_t size = path_size + strlen(build_id) + 1;
    struct tally_file *wanted = xcalloc(1, sizeof *wanted + size);
    wanted->path = memcpy(wanted->key, path, path_size);
    wanted->build_id = memcpy(wanted->key + path_size, build_id, size - path_size);
    struct tally_file *known = NULL;
    HASH_FIND(hh, tally->files, wanted->key, size, known);
    if (known)
        free(wanted);
    else
        HASH_ADD(hh, tally->files, key, size, wanted);
    return known ? known : wanted;
}

static struct tally_process *add_process(struct tally *tally, uint32_t pid)
{
    struct tally_process *process = xmalloc(sizeof *process);
    struct tally_process *earlier = NULL;
    *process = (struct tally_process){.pid = pid, .living_threads = 1};
    HASH_REPLACE(hh, tally->by_pid, pid, sizeof pid, process, earlier);
    ARRAY_PUSH(tally->processes, process);
    return process;
}

static struct tally_process *process_of(struct tally *tally, uint32_t pid)
{
    struct tally_process *process = NULL;
    HASH_FIND(hh, tally->by_pid, &pid, sizeof pid, process);
    return process ? process : add_process(tally, pid);
}

static struct tally_thread *thread_of(struct tally_process *process, uint32_t tid)
{
    struct tally_thread *thread = NULL;
    HASH_FIND(hh, process->threads, &tid, sizeof tid, thread);
    if (!thread) {
        thread = xcalloc(1, sizeof *thread);
        thread->tid = tid;
        HASH_ADD(hh, process->threads, tid, sizeof tid, thread);
    }
    return thread;
}

void tally_fork(struct tally *tally, struct task_id parent, struct task_id child, uint64_t ns)
{
    struct tally_process *from = process_of(tally, parent.pid);
    struct tally_process *process = child.pid == parent.pid ? from : add_process(tally, child.pid);
    struct tally_thread *thread = thread_of(process, child.tid);
    thread->threads++;
    memmove(thread->name, thread_of(from, parent.tid)->name, sizeof thread->name);
    if (process == from) {
        process->living_threads++;
        return;
    }
    process->parent_pid = parent.pid;
    process->started_ns = ns;
    memcpy(process->program, from->program, sizeof process->program);
    ARRAY_EACH (mapping, from->mappings)
        ARRAY_PUSH(process->mappings, *mapping);
}

void tally_exec(struct tally *tally, uint32_t pid, const char *name)
{
    struct tally_process *process = process_of(tally, pid);
    process->mappings.count = 0;
    process->living_threads = 1;
    process->execs++;
    snprintf(process->program, sizeof process->program, "%s", name);
}

void tally_rename(struct tally *tally, struct task_id task, const char *name)
{
    struct tally_thread *thread = thread_of(process_of(tally, task.pid), task.tid);
    snprintf(thread->name, sizeof thread->name, "%s", name);
}

void tally_end_thread(struct tally *tally, uint32_t pid)
{
    struct tally_process *process = process_of(tally, pid);
    if (!process->living_threads || --process->living_threads)
        return;
    free(process->mappings.items);
    memset(&process->mappings, 0, sizeof process->mappings);
}

/* The kernel does not tell of munmap, so an old mapping goes when a new one covers it. */
void tally_map(struct tally *tally, uint32_t pid, struct tally_mapping mapping)
{
    struct tally_process *process = process_of(tally, pid);
    uint32_t kept = 0;
    ARRAY_EACH (old, process->mappings)
        if (old->start < mapping.start || old->start + old->size > mapping.start + mapping.size)
            process->mappings.items[kept++] = *old;
    process->mappings.count = kept;
    ARRAY_PUSH(process->mappings, mapping);
}

static const struct tally_mapping *mapping_at(const struct tally_process *process, uint64_t address)
{
    for (uint32_t i = process->mappings.count; i-- > 0;)
        if (address - process->mappings.items[i].start < process->mappings.items[i].size)
            return &process->mappings.items[i];
    return NULL;
}

static uint32_t place_number(struct tally *tally, struct tally_file *file, uint64_t offset)
{
    struct tally_place *place = NULL;
    HASH_FIND(hh, file->places, &offset, sizeof offset, place);
    if (!place) {
        place = xmalloc(sizeof *place);
        *place = (struct tally_place){.offset = offset, .number = tally->place_count++};
        HASH_ADD(hh, file->places, offset, sizeof offset, place);
    }
    return place->number;
}

void tally_sample(struct tally *tally, struct task_id task, uint64_t address,
                  struct sample_counts counts)
{
    struct tally_process *process = process_of(tally, task.pid);
    const struct tally_mapping *mapping = mapping_at(process, address);
    struct tally_file *file =
        mapping ? mapping->file
                : tally_file_of(tally, counts.in_kernel ? "[kernel]" : "[unknown]", "");
    const uint32_t place = place_number(
        tally, file,
        mapping && *file->path == '/' ? address - mapping->start + mapping->offset : 0);
    struct tally_thread *thread = thread_of(process, task.tid);
    struct tally_spot *spot = NULL;
    HASH_FIND(hh, thread->spots, &place, sizeof place, spot);
    if (!spot) {
        spot = xcalloc(1, sizeof *spot);
        spot->place = place;
        HASH_ADD(hh, thread->spots, place, sizeof place, spot);
    }
    sample_counts_add(&spot->counts, counts);
    tally->events += counts.events;
}

static void free_process(struct tally_process *process)
{
    HASH_EACH (thread, process->threads)
        HASH_FREE_ALL(thread->spots);
    HASH_FREE_ALL(process->threads);
    free(process->mappings.items);
    free(process);
}

void tally_free(struct tally *tally)
{
    HASH_CLEAR(hh, tally->by_pid);
    ARRAY_EACH (process, tally->processes)
        free_process(*process);
    free(tally->processes.items);
    HASH_EACH (file, tally->files)
        HASH_FREE_ALL(file->places);
    HASH_FREE_ALL(tally->files);
}
