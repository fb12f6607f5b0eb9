#include "preload/steering/libc/libc.h"

static const struct host_libc *const known[] = {&host_glibc, NULL};

const struct host_libc *libc_of_file(const char *path)
{
    const struct host_libc *const *libc = known;
    while (*libc && !(*libc)->is_library(path))
        libc++;
    return *libc;
}

bool libc_is_loader(const char *path)
{
    const struct host_libc *const *libc = known;
    while (*libc && !(*libc)->is_loader(path))
        libc++;
    return *libc != NULL;
}
