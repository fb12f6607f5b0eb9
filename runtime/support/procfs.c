#include "runtime/support/procfs.h"

#include "runtime/support/text_file.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define DELETED " (deleted)"

char *procfs_read(int32_t task, const char *name)
{
    char *path = xasprintf("/proc/%" PRId32 "/%s", task, name);
    FILE *file = fopen(path, "re");
    free(path);
    if (!file)
        return NULL;
    /* Names in it need not be UTF-8. */
    char *text = NULL;
    if (getdelim(&text, &(size_t){0}, '\0', file) < 0) {
        free(text);
        text = ferror(file) ? NULL : xstrdup("");
    }
    const int error = errno;
    fclose(file);
    errno = error;
    return text;
}

char *procfs_field(int32_t task, const char *name, const char *key)
{
    char *text = procfs_read(task, name);
    char *value = NULL;
    char *rest = NULL;
    for (char *line = text ? strtok_r(text, "\n", &rest) : NULL; line && !value;
         line = strtok_r(NULL, "\n", &rest)) {
        char *colon = strchr(line, ':');
        if (!colon)
            continue;
        *colon = '\0';
        if (strcmp(text_trim(line), key) == 0)
            value = xstrdup(text_trim(colon + 1));
    }
    free(text);
    return value;
}

int64_t procfs_number(int32_t task, const char *name, const char *key, int base)
{
    char *value = procfs_field(task, name, key);
    const int64_t number = value ? strtoll(value, NULL, base) : -1;
    free(value);
    return number;
}

int64_t procfs_stat_field(int32_t task, int number)
{
    char *text = procfs_read(task, "stat");
    const char *field = text ? strrchr(text, ')') : NULL;
    for (int i = 2; field && i < number; i++)
        field = strchr(field + 1, ' ');
    const int64_t value = field ? strtoll(field, NULL, 10) : -1;
    free(text);
    return value;
}

static char state_of(int32_t task)
{
    char *text = procfs_field(task, "status", "State");
    const char state = *(text ? text : "X");
    free(text);
    return state;
}

bool procfs_has_ended(int32_t task)
{
    const char state = state_of(task);
    return state == 'Z' || state == 'X';
}

bool procfs_is_suspended(int32_t pid)
{
    return state_of(procfs_live_thread(pid)) == 'T';
}

id_array procfs_list(const char *folder)
{
    id_array ids = {0};
    DIR *listing = opendir(folder);
    for (const struct dirent *entry = NULL; listing && (entry = readdir(listing)) != NULL;) {
        const long id = strtol(entry->d_name, NULL, 10);
        if (id > 0)
            ARRAY_PUSH(ids, (int32_t)id);
    }
    if (listing)
        closedir(listing);
    return ids;
}

id_array procfs_threads(int32_t pid)
{
    char folder[32];
    snprintf(folder, sizeof folder, "/proc/%" PRId32 "/task", pid);
    return procfs_list(folder);
}

id_array procfs_children(int32_t pid)
{
    char name[32];
    snprintf(name, sizeof name, "task/%" PRId32 "/children", pid);
    char *text = procfs_read(pid, name);
    id_array children = {0};
    long child = 0;
    for (char *rest = text; rest && (child = strtol(rest, &rest, 10)) > 0;)
        ARRAY_PUSH(children, (int32_t)child);
    free(text);
    return children;
}

int32_t procfs_live_thread(int32_t pid)
{
    if (!procfs_has_ended(pid))
        return pid;
    id_array threads = procfs_threads(pid);
    int32_t live = pid;
    for (uint32_t i = 0; i < threads.count && live == pid; i++)
        live = procfs_has_ended(threads.items[i]) ? pid : threads.items[i];
    free(threads.items);
    return live;
}

static void add_mapping(mapping_array *mappings, char *line)
{
    struct memory_mapping mapping = {0};
    int start = 0;
    /* NOLINTNEXTLINE(cert-err34-c): a line that does not match leaves `start` at 0 */
    sscanf(line, "%" SCNxPTR "-%" SCNxPTR " %4s %" SCNx64 " %*s %" SCNu64 " %n", &mapping.start,
           &mapping.end, mapping.permissions, &mapping.offset, &mapping.inode, &start);
    if (!start)
        return;
    const char *path = line + start;
    const size_t length = strlen(path);
    const size_t mark = strlen(DELETED);
    mapping.is_deleted = length > mark && strcmp(path + length - mark, DELETED) == 0;
    mapping.path = xstrndup(path, mapping.is_deleted ? length - mark : length);
    ARRAY_PUSH(*mappings, mapping);
}

int procfs_read_maps(int32_t pid, mapping_array *mappings)
{
    *mappings = (mapping_array){0};
    char *text = procfs_read(procfs_live_thread(pid), "maps");
    if (!text)
        return errno;
    char *rest = NULL;
    for (char *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest))
        add_mapping(mappings, line);
    free(text);
    return 0;
}

void procfs_free_maps(mapping_array *mappings)
{
    ARRAY_EACH (mapping, *mappings)
        free(mapping->path);
    free(mappings->items);
    *mappings = (mapping_array){0};
}

const struct memory_mapping *procfs_mapping_at(const mapping_array *mappings, uintptr_t address)
{
    ARRAY_EACH (mapping, *mappings)
        if (address >= mapping->start && address < mapping->end)
            return mapping;
    return NULL;
}
