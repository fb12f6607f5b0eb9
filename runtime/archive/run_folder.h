/* Run folders: making one, finding the latest, and putting files into it.
 * Functions that return a string give NULL on success, and otherwise a message to free. */
#ifndef RUNTIME_ARCHIVE_RUN_FOLDER_H
#define RUNTIME_ARCHIVE_RUN_FOLDER_H

#include "runtime/archive/out_folder.h"
#include "runtime/inside/journal/format.h"
#include "runtime/support/array.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <time.h>

/* A file has a name that begins like this until it is whole. */
#define DRAFT_PREFIX ".draft-"

enum {
    OPEN_FILE = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK
};

struct run_folder {
    int descriptor;
    char *path; /* absolute */
};

/* `out` is NULL for the default. With a `name` an existing run is joined. Without one, a new name
 * is made from the program's. Only the owner can enter the folder, and no link leads to it. */
char *run_folder_create(struct run_folder *run, const char *out, const char *name,
                        const char *program, int32_t pid);
char *run_folder_create_inside(struct run_folder *run, const struct run_folder *outer,
                               const char *program, int32_t pid);
/* Removes one that nothing was recorded in. */
void run_folder_remove(const struct run_folder *run);

/* A text, to free, with which another process reaches this very folder or none. */
char *run_folder_address(const struct run_folder *run);
char *run_folder_reach(struct run_folder *run, const char *address);
/* The run of a profile whose path the kernel has given, so that no link belongs in it. */
char *run_folder_open_around(struct run_folder *run, const char *profile);
/* `path` is a run, or a folder of runs of which the latest is meant. */
char *run_folder_find(struct run_folder *run, const char *path);
void run_folder_close(struct run_folder *run);

/* Keeps the run's processes from taking themselves for its last, until the result is closed. */
int run_folder_attend(const struct run_folder *run);

/* How many processes on this machine joined the run by name, and have yet to leave. */
uint32_t run_folder_count_members(const struct run_folder *run);
/* Processes leave one at a time: the next waits until this one has closed the folder. */
void run_folder_leave(const struct run_folder *run, int32_t pid);

/* The caller frees it. */
char *run_folder_profile_name(struct timespec start, int32_t pid, int32_t rank);
/* Makes an empty journal. The caller frees `path`. */
char *run_folder_add_profile(const struct run_folder *run, int32_t pid, enum clock_source source,
                             char **path, uint64_t *inode);
bool run_folder_has_profiles(const struct run_folder *run);
/* By the time of their start. */
string_array run_folder_list_profiles(const struct run_folder *run);

/* Whether each process that was preloaded into the run has ended, or is in its last moments. */
bool run_folder_is_deserted(const struct run_folder *run);

/* Gives a draft its name in one step, or with an errno value removes it. */
char *run_folder_publish(const struct run_folder *run, const char *draft, const char *name,
                         int error);

/* Replaces a file in one step with what `write_contents` puts out. */
char *run_folder_write(const struct run_folder *run, const char *name,
                       void (*write_contents)(FILE *, const void *), const void *context);

#endif
