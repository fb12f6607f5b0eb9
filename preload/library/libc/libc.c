#include "preload/library/libc/libc.h"

#include <stddef.h>

static const struct libc *const known[] = {&libc_glibc, NULL};

const struct libc *libc_in_use(void)
{
    const struct libc *const *libc = known;
    while (*libc && !(*libc)->is_in_use())
        libc++;
    return *libc;
}
