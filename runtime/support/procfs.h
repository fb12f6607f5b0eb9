/* What /proc says of a process or a thread. */
#ifndef RUNTIME_SUPPORT_PROCFS_H
#define RUNTIME_SUPPORT_PROCFS_H

#include "runtime/support/array.h"

#include <stdbool.h>

struct memory_mapping {
    uintptr_t start;
    uintptr_t end;
    uint64_t offset;
    uint64_t inode;
    char permissions[5];
    bool is_deleted;
    char *path; /* empty if it has none */
};

typedef ARRAY_OF(struct memory_mapping) mapping_array;
typedef ARRAY_OF(int32_t) id_array;

/* The caller frees the strings. NULL if there is no such file or line. */
char *procfs_read(int32_t task, const char *name);
/* The rest of the line that starts with `key`, after its colon. */
char *procfs_field(int32_t task, const char *name, const char *key);
/* The same as a number, or -1. */
int64_t procfs_number(int32_t task, const char *name, const char *key, int base);

/* A number of the `stat` file, counted as proc(5) does, or -1. */
int64_t procfs_stat_field(int32_t task, int number);

bool procfs_has_ended(int32_t task);
/* By a signal such as SIGSTOP. */
bool procfs_is_suspended(int32_t pid);

/* The numbers in a folder, such as /proc. The caller frees the items. */
id_array procfs_list(const char *folder);
id_array procfs_threads(int32_t pid);
id_array procfs_children(int32_t pid); /* of its first thread */

/* A thread through which the process's memory can be seen, though the first may have ended. */
int32_t procfs_live_thread(int32_t pid);

/* Returns 0 or an errno value. */
int procfs_read_maps(int32_t pid, mapping_array *mappings);
void procfs_free_maps(mapping_array *mappings);
const struct memory_mapping *procfs_mapping_at(const mapping_array *mappings, uintptr_t address);

#endif
