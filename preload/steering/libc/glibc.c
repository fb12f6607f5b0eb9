#include "preload/library/libc/glibc_hooks.h"
#include "preload/steering/libc/libc.h"

#include <fnmatch.h>
#include <string.h>

static bool is_library(const char *path)
{
    return fnmatch(GLIBC_LIBRARY, lbasename(path), 0) == 0 && !strstr(path, "musl");
}

static bool is_loader(const char *path)
{
    return fnmatch(GLIBC_LOADER, lbasename(path), 0) == 0;
}

const struct host_libc host_glibc = {
    .name = "glibc",
    .is_library = is_library,
    .is_loader = is_loader,
    .is_control_block = arch_is_glibc_control_block,
    .spare_offset = GLIBC_SPARE_OFFSET,
};
