/* The one libprobe.so that this command works with: the two share structures that change freely. */
#ifndef PRELOAD_HELPER_LIBRARY_BUILD_H
#define PRELOAD_HELPER_LIBRARY_BUILD_H

#include <stdbool.h>
#include <stdint.h>

/* The first 64 bits of its build id. */
uint64_t library_build(void);
bool library_build_matches(const void *first_page);

#endif
