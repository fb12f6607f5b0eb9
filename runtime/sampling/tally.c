#include "runtime/sampling/tally.h"

struct tally_process {
    uint32_t pid;
    uint32_t threads;
    ARRAY_OF(struct tally_mapping) mappings; /* a later one hides what it overlaps */
    UT_hash_handle hh;
};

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

static struct tally_process *find_process(const struct tally *tally, uint32_t pid)
{
    struct tally_process *process = NULL;
    HASH_FIND(hh, tally->processes, &pid, sizeof pid, process);
    return process;
}

static struct tally_process *process_of(struct tally *tally, uint32_t pid)
{
    struct tally_process *process = find_process(tally, pid);
    if (!process) {
        process = xmalloc(sizeof *process);
        *process = (struct tally_process){.pid = pid, .threads = 1};
        HASH_ADD(hh, tally->processes, pid, sizeof pid, process);
        tally->process_count++;
        tally->thread_count++;
    }
    return process;
}

void tally_fork(struct tally *tally, uint32_t parent, uint32_t pid)
{
    const struct tally_process *from = process_of(tally, parent);
    struct tally_process *process = process_of(tally, pid);
    if (process == from) {
        process->threads++;
        tally->thread_count++;
        return;
    }
    process->mappings.count = 0;
    ARRAY_EACH (mapping, from->mappings)
        ARRAY_PUSH(process->mappings, *mapping);
}

void tally_exec(struct tally *tally, uint32_t pid)
{
    struct tally_process *process = process_of(tally, pid);
    process->mappings.count = 0;
    process->threads = 1;
}

void tally_end_thread(struct tally *tally, uint32_t pid)
{
    struct tally_process *process = find_process(tally, pid);
    if (!process || --process->threads)
        return;
    HASH_DEL(tally->processes, process);
    free(process->mappings.items);
    free(process);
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
    for (uint32_t i = process ? process->mappings.count : 0; i-- > 0;)
        if (address - process->mappings.items[i].start < process->mappings.items[i].size)
            return &process->mappings.items[i];
    return NULL;
}

void tally_sample(struct tally *tally, uint32_t pid, uint64_t address, struct sample_counts counts)
{
    const struct tally_mapping *mapping = mapping_at(find_process(tally, pid), address);
    struct tally_file *file =
        mapping ? mapping->file
                : tally_file_of(tally, counts.in_kernel ? "[kernel]" : "[unknown]", "");
    const uint64_t offset =
        mapping && *file->path == '/' ? address - mapping->start + mapping->offset : 0;
    struct tally_place *place = NULL;
    HASH_FIND(hh, file->places, &offset, sizeof offset, place);
    if (!place) {
        place = xcalloc(1, sizeof *place);
        place->offset = offset;
        HASH_ADD(hh, file->places, offset, sizeof offset, place);
    }
    sample_counts_add(&place->counts, counts);
}

void tally_free(struct tally *tally)
{
    HASH_EACH (process, tally->processes)
        free(process->mappings.items);
    HASH_EACH (file, tally->files)
        HASH_FREE_ALL(file->places);
    HASH_FREE_ALL(tally->processes);
    HASH_FREE_ALL(tally->files);
}
