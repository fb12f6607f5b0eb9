#include "preload/library/presence.h"

#include "preload/library/text.h"
#include "runtime/inside/journal/format.h"
#include "runtime/inside/system/system.h"

#include <fcntl.h>
#include <sys/mman.h>

static const char *path;
static int64_t mapping;

static int64_t open_file(void)
{
    return SYSTEM_CALL(SYS_openat, AT_FDCWD, path,
                       O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

void presence_begin(const char *profile_path)
{
    path = text_join(profile_path, (size_t)(text_base_name(profile_path) - profile_path),
                     PRESENCE_FILE);
    const int64_t file = path ? open_file() : -1;
    if (file < 0)
        return;
    SYSTEM_CALL(SYS_fcntl, file, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK});
    mapping = SYSTEM_CALL(SYS_mmap, 0, PAGE_BYTES, PROT_NONE, MAP_PRIVATE, file, 0);
    SYSTEM_CALL(SYS_close, file);
}

bool presence_has_begun(void)
{
    return mapping > 0;
}

bool presence_end(void)
{
    if (!presence_has_begun())
        return false;
    /* Replaced and not unmapped: this may be a vfork child, whose parent will do the same. */
    SYSTEM_CALL(SYS_mmap, mapping, PAGE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
                -1, 0);
    const int64_t file = open_file();
    if (file < 0)
        return false;
    struct flock other = {.l_type = F_WRLCK};
    SYSTEM_CALL(SYS_fcntl, file, F_OFD_GETLK, &other);
    SYSTEM_CALL(SYS_close, file);
    return other.l_type == F_UNLCK;
}
