#include "preload/cli/live_process.h"

#include "preload/cli/messages.h"
#include "runtime/profile/format.h"
#include "runtime/support/array.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

int32_t live_process_parse_pid(const char *word)
{
    char *end = NULL;
    const long pid = strtol(word, &end, 10);
    if (*end || pid <= 0 || pid > INT32_MAX)
        message_fail("'%s' is not a process id; pgrep NAME finds one", word);
    return (int32_t)pid;
}

/* A line of /proc/PID/maps that is the header of a profile gives its path. */
static char *profile_in(char *line)
{
    char permissions[5] = "";
    uint64_t offset = 1;
    int start = 0;
    line[strcspn(line, "\n")] = '\0';
    /* NOLINTNEXTLINE(cert-err34-c): a line that does not match leaves `start` at 0 */
    sscanf(line, "%*s %4s %" SCNx64 " %*s %*s %n", permissions, &offset, &start);
    const char *suffix = strrchr(line, '.');
    return start && !offset && strcmp(permissions, "rw-s") == 0 && suffix &&
                   strcmp(suffix, PROFILE_SUFFIX) == 0
               ? line + start
               : NULL;
}

char *live_process_find_profile(int32_t pid, char **path)
{
    *path = NULL;
    char name[32];
    snprintf(name, sizeof name, "/proc/%" PRId32 "/maps", pid);
    FILE *maps = fopen(name, "re");
    if (!maps && errno == ENOENT)
        return xasprintf("there is no process %" PRId32 "; pgrep NAME finds one", pid);
    if (!maps)
        return xasprintf("cannot look into process %" PRId32
                         ": %s; run this as its owner or as root",
                         pid, strerror(errno));
    char *line = NULL;
    for (size_t size = 0; getline(&line, &size, maps) > 0;) {
        const char *found = profile_in(line);
        /* Their names begin with the time, and the latest is the one in use. */
        if (found && (!*path || strcmp(lbasename(found), lbasename(*path)) > 0)) {
            free(*path);
            *path = xstrdup(found);
        }
    }
    free(line);
    fclose(maps);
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
