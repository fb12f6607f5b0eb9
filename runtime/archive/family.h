/* One process of a run and its descendants, read again and again while they run. */
#ifndef RUNTIME_ARCHIVE_FAMILY_H
#define RUNTIME_ARCHIVE_FAMILY_H

#include "runtime/archive/run_folder.h"
#include "runtime/model/merge/builder.h"

struct family_member;
struct family_file;

struct family {
    struct run_folder run;
    char *own_file;
    struct family_member *members;
    struct family_file *passed_over;
    /* Found by the latest reading. */
    uint64_t reset_at;
    uint32_t files;
    uint32_t running;
    uint32_t ended;
};

/* `path` is the .probe file of that process, or of a child of it. Returns NULL, or a problem to
 * free. */
char *family_begin(struct family *family, int32_t pid, const char *path);
void family_free(struct family *family);

/* Begins the builder, and leaves it to be settled. Returns NULL, or a problem to free. */
char *family_read(struct family *family, struct profile *profile, struct profile_builder *builder);

/* If many have ended, leaves those out of later readings, and returns true. */
bool family_drop_ended(struct family *family);

#endif
