#include "runtime/support/paths.h"

#include "runtime/support/array.h"

#include <stdlib.h>

char *path_resolve(const char *path)
{
    char *resolved = realpath(path, NULL);
    return resolved ? resolved : xstrdup(path);
}

char *path_of_descriptor(int descriptor)
{
    char *link = xasprintf("/proc/self/fd/%d", descriptor);
    char *path = path_resolve(link);
    free(link);
    return path;
}
