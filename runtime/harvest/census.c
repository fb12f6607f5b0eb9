#include "runtime/harvest/census.h"

#include "runtime/harvest/block_list.h"
#include "runtime/support/paths.h"
#include "runtime/support/procfs.h"

#include <errno.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

struct search {
    struct census *census;
    const char *file_name;
    uid_t owner;
};

static bool is_locked(int descriptor)
{
    return flock(descriptor, LOCK_EX | LOCK_NB) != 0 || flock(descriptor, LOCK_UN) != 0;
}

/* A file's name has the nanosecond of its making, and is the same in every mount namespace. */
static bool maps_file(const struct search *search, int32_t pid)
{
    mapping_array mappings;
    const int error = procfs_read_maps(pid, &mappings);
    /* One that hides its memory is taken by its user, whom only root can change. */
    bool is_found = (error == EACCES || error == EPERM) && search->census->is_original &&
                    (!search->owner || procfs_number(pid, "status", "Uid", 10) == search->owner);
    ARRAY_EACH (mapping, mappings)
        is_found |= strcmp(lbasename(mapping->path), search->file_name) == 0;
    procfs_free_maps(&mappings);
    return is_found;
}

static bool is_pid_used_again(const struct census *census, const struct census_entry *entry)
{
    for (const struct census_entry *later = census->processes.items; later < entry; later++)
        if (later->block.pid == entry->block.pid)
            return true;
    return false;
}

static bool is_missing(const struct census_entry *entry)
{
    return entry->block.state == PROCESS_RUNNING && !entry->is_present;
}

/* A process in a container has recorded the pid that it has there. */
static void search_inner_namespaces(const struct search *search)
{
    id_array pids = procfs_list("/proc");
    ARRAY_EACH (pid, pids) {
        char *ids = procfs_field(*pid, "status", "NSpid");
        const char *innermost = ids ? strrchr(ids, '\t') : NULL;
        const long inner_pid = innermost ? strtol(innermost, NULL, 10) : 0;
        ARRAY_EACH (entry, search->census->processes)
            if (inner_pid && entry->block.pid == inner_pid && !entry->is_present)
                entry->is_present = maps_file(search, *pid);
        free(ids);
    }
    free(pids.items);
}

/* Returns whether any was found. If none is, they are out of this process's sight. */
static bool find_present(struct census *census, int descriptor, uid_t owner)
{
    char *path = path_of_descriptor(descriptor);
    const struct search search = {census, lbasename(path), owner};
    bool is_any_missing = false;
    bool is_any_seen = false;
    ARRAY_EACH (entry, census->processes) {
        if (entry->block.state != PROCESS_EXITED)
            entry->is_present =
                maps_file(&search, entry->block.pid) && !is_pid_used_again(census, entry);
        is_any_missing |= is_missing(entry);
    }
    if (is_any_missing)
        search_inner_namespaces(&search);
    ARRAY_EACH (entry, census->processes)
        is_any_seen |= entry->is_present;
    /* The lock may be held by one that is exiting. */
    ARRAY_EACH (entry, census->processes)
        is_any_seen = is_any_seen || (is_any_missing && maps_file(&search, entry->block.pid));
    free(path);
    return is_any_seen;
}

static enum process_fate fate_of(const struct census_entry *entry, bool would_be_seen)
{
    if (entry->block.state != PROCESS_RUNNING)
        return FATE_FINISHED;
    if (entry->is_present)
        return FATE_RUNNING;
    if (entry->block.fate == FATE_RUNNING || entry->block.fate == FATE_KILLED)
        return entry->block.fate;
    return would_be_seen ? FATE_KILLED : FATE_UNKNOWN;
}

struct census census_list(struct journal_file *file)
{
    struct census census = {0};
    offset_array offsets = {0};
    block_list_read(file, file->header.processes, &offsets);
    ARRAY_EACH (offset, offsets) {
        struct census_entry entry = {.offset = *offset};
        if (!journal_file_read(file, *offset, &entry.block, sizeof entry.block))
            break;
        entry.fate = fate_of(&entry, false);
        ARRAY_PUSH(census.processes, entry);
    }
    free(offsets.items);
    return census;
}

struct census census_take(struct journal_file *file)
{
    struct census census = census_list(file);
    struct stat status = {0};
    fstat(file->descriptor, &status);
    census.is_original = file->header.machine.origin == machine_origin_of(status.st_ino);
    census.is_mapped = census.processes.count && is_locked(file->descriptor);
    const bool is_any_seen =
        census.is_mapped && find_present(&census, file->descriptor, status.st_uid);
    /* The lock may have been that of another census, or of a process that has just ended. */
    if (census.is_mapped && !is_any_seen)
        census.is_mapped = is_locked(file->descriptor);
    ARRAY_EACH (entry, census.processes) {
        if (is_missing(entry)) /* it may have exited since it was read */
            journal_file_read(file, entry->offset, &entry->block, sizeof entry->block);
        entry->fate = fate_of(entry, census.is_original && (is_any_seen || !census.is_mapped));
    }
    return census;
}
