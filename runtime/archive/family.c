#include "runtime/archive/family.h"

#include "runtime/archive/run_files.h"
#include "runtime/model/merge/merge.h"
#include "runtime/support/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>

enum {
    FEW_ENDED = 64
};

/* A process that calls exec starts again under the same id. */
struct family_member {
    int32_t pid;
    uint64_t ended_start; /* when the latest of those that have ended started */
    uint64_t dropped_start;
    UT_hash_handle hh;
};

struct family_file {
    UT_hash_handle hh;
    char name[];
};

struct file_reading {
    struct family *family;
    struct profile_builder *builder;
    uint32_t asked;
    uint32_t wanted;
    bool is_all_family;
};

static struct family_member *find_member(const struct family *family, int32_t pid)
{
    struct family_member *member = NULL;
    HASH_FIND(hh, family->members, &pid, sizeof pid, member);
    return member;
}

static struct family_member *add_member(struct family *family, int32_t pid)
{
    struct family_member *member = xcalloc(1, sizeof *member);
    member->pid = pid;
    HASH_ADD(hh, family->members, pid, sizeof pid, member);
    return member;
}

char *family_begin(struct family *family, int32_t pid, const char *path)
{
    const char *name = lbasename(path);
    *family = (struct family){.own_file = xstrdup(name)};
    add_member(family, pid);
    return run_folder_open_around(&family->run, path);
}

void family_free(struct family *family)
{
    HASH_FREE_ALL(family->members);
    HASH_FREE_ALL(family->passed_over);
    run_folder_close(&family->run);
    free(family->own_file);
}

static bool wants_process(const Stored__Process *process, void *context)
{
    struct file_reading *reading = context;
    struct family *family = reading->family;
    struct family_member *member = find_member(family, process->pid);
    if (!member && (reading->is_all_family || find_member(family, process->parent_pid)))
        member = add_member(family, process->pid);
    /* The others in a file were forked from its first, even those that init has adopted. */
    if (reading->asked++ == 0)
        reading->is_all_family = member != NULL;
    if (!member || process->started_ns <= member->dropped_start)
        return false;
    if (process->fate != STORED__PROCESS__FATE__FINISHED &&
        (kill(process->pid, 0) == 0 || errno != ESRCH)) {
        family->running++;
    } else {
        family->ended++;
        member->ended_start = process->started_ns;
    }
    reading->wanted++;
    return true;
}

static char *read_file(struct probe_file *file, const char *name, void *context)
{
    struct file_reading *reading = context;
    struct family *family = reading->family;
    *reading = (struct file_reading){.family = family, .builder = reading->builder};
    family->files++;
    if (file->summary.reset_at > family->reset_at)
        family->reset_at = file->summary.reset_at;
    struct family_file *passed_over = NULL;
    HASH_FIND_STR(family->passed_over, name, passed_over);
    if (passed_over)
        return NULL;
    char *problem = probe_file_read(file, NULL, merge_begin(reading->builder, NULL));
    if (problem || !reading->asked || reading->wanted || strcmp(name, family->own_file) == 0)
        return problem;
    passed_over = xcalloc(1, sizeof *passed_over + strlen(name) + 1);
    memcpy(passed_over->name, name, strlen(name) + 1);
    HASH_ADD_STR(family->passed_over, name, passed_over);
    return NULL;
}

/* Files are visited by age, so parents come before their children. */
char *family_read(struct family *family, struct profile *profile, struct profile_builder *builder)
{
    struct file_reading reading = {.family = family, .builder = builder};
    *builder = builder_begin(
        profile, (struct profile_query){.wants_process = wants_process, .wants_context = &reading});
    family->files = family->running = family->ended = 0;
    char *problem = run_files_visit(&family->run, O_RDONLY, read_file, &reading);
    builder->query.wants_context = NULL;
    return problem || family->files ? problem
                                    : xasprintf("the run %s has been deleted", family->run.path);
}

bool family_drop_ended(struct family *family)
{
    if (family->ended <= FEW_ENDED + family->running)
        return false;
    HASH_EACH (member, family->members)
        member->dropped_start = member->ended_start;
    return true;
}
