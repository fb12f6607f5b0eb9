#include "runtime/harvest/stacks/libc/libc.h"

#include <string.h>

bool libc_starts_threads(const char *module)
{
    return strncmp(module, "libc.so", 7) == 0 || strncmp(module, "ld-linux", 8) == 0;
}
