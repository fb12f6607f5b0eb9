#include "runtime/support/paths.h"

#include "runtime/support/array.h"

#include <stdlib.h>

char *path_resolve(const char *path)
{
    char *resolved = realpath(path, NULL);
    return resolved ? resolved : xstrdup(path);
}
