#include "patcher/libc/libc.h"

#include <stddef.h>

const char *const libc_module_globs[] = {
    "libc.so*",   "libc-2.*",   "libm.so*",  "libm-2.*", "libmvec.so*", "libpthread[.-]*",
    "libdl[.-]*", "librt[.-]*", "ld-linux*", "ld-2.*",   NULL};
