#include "preload/cli/parts/live_process.h"

#include "runtime/inside/journal/format.h"
#include "runtime/support/messages.h"
#include "runtime/support/procfs.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* After `probe run ... &`, the shell's $! is that command. */
static int32_t program_of(int32_t pid)
{
    char name[64];
    struct stat theirs;
    struct stat ours;
    snprintf(name, sizeof name, "/proc/%" PRId32 "/exe", pid);
    if (stat(name, &theirs) != 0 || stat("/proc/self/exe", &ours) != 0 ||
        theirs.st_dev != ours.st_dev || theirs.st_ino != ours.st_ino)
        return pid;
    id_array children = procfs_children(pid);
    const int32_t program = children.count ? children.items[0] : pid;
    free(children.items);
    return program;
}

int32_t live_process_parse_pid(const char *word)
{
    char *end = NULL;
    const long pid = strtol(word, &end, 10);
    if (*end || pid <= 0 || pid > INT32_MAX)
        message_fail("'%s' is not a process id; pgrep NAME finds one", word);
    return program_of((int32_t)pid);
}

static bool is_profile_header(const struct memory_mapping *mapping)
{
    const char *suffix = strrchr(mapping->path, '.');
    return !mapping->offset && !mapping->is_deleted && strcmp(mapping->permissions, "rw-s") == 0 &&
           suffix && strcmp(suffix, PROFILE_SUFFIX) == 0;
}

char *live_process_find_profile(int32_t pid, char **path)
{
    *path = NULL;
    mapping_array mappings;
    const int error = procfs_read_maps(pid, &mappings);
    if (error == ENOENT || error == ESRCH)
        return xasprintf("there is no process %" PRId32 "; pgrep NAME finds one", pid);
    if (error)
        return xasprintf("cannot look into process %" PRId32
                         ": %s; run this as its owner or as root",
                         pid, strerror(error));
    ARRAY_EACH (mapping, mappings) {
        /* Their names begin with the time, and the latest is the one in use. */
        if (is_profile_header(mapping) &&
            (!*path || strcmp(lbasename(mapping->path), lbasename(*path)) > 0)) {
            free(*path);
            *path = xstrdup(mapping->path);
        }
    }
    procfs_free_maps(&mappings);
    return NULL;
}

char *live_process_profile(int32_t pid)
{
    char *path = NULL;
    message_fail_if(live_process_find_profile(pid, &path));
    if (!path)
        message_fail("process %" PRId32 " is not being profiled, or its run has been deleted; "
                     "`probe attach %" PRId32 "` starts one",
                     pid, pid);
    return path;
}
