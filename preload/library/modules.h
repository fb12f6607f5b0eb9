/* Keeps the patched modules in step with the loader's list. */
#ifndef PRELOAD_LIBRARY_MODULES_H
#define PRELOAD_LIBRARY_MODULES_H

#include "preload/library/hooks.h"
#include "preload/protocol.h"
#include "runtime/profile/catalog.h"
#include "runtime/recording/code_map.h"

#include <link.h>

struct file_identity {
    uint64_t device;
    uint64_t inode;
    int64_t size;
    int64_t changed_s;
    int64_t changed_ns;
};

/* One file at one address. These are never freed, and are used again if it comes back there. */
struct loaded_module {
    struct loaded_module *next;
    const struct link_map *link; /* NULL while it is not loaded */
    const char *path;
    uintptr_t bias;
    struct file_identity file;
    const struct image *image; /* NULL if it could not be planned */
    struct catalog *catalog;
    uint64_t catalog_offset;
    uint8_t *arena;
    struct code_module code; /* its size is 0 while the module is not patched */
    bool is_listed;
    bool is_new;
};

/* Newest first. Safe to walk from any thread. */
const struct loaded_module *modules_first(void);

/* The path that this library was loaded by. NULL if the loader is not glibc's. */
const char *modules_own_path(void);

/* Asks the helper to start the run and to plan every module that is loaded. */
const struct message *modules_plan_first(const char *program_path);
/* Patches what the reply has planned. */
void modules_apply(const struct message *reply);

hook_function modules_on_change;

#endif
