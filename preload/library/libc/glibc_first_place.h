/* Keeps libprobe.so's constructor ahead of every other, under glibc.
 *
 * The loader honours -z initfirst only for the last library that asks, and before glibc 2.34 that
 * is libpthread. So while this library is being relocated, which is before any constructor runs, it
 * points that library's DT_INIT at a function that runs both. */
#ifndef PRELOAD_LIBRARY_LIBC_GLIBC_FIRST_PLACE_H
#define PRELOAD_LIBRARY_LIBC_GLIBC_FIRST_PLACE_H

#include <stdbool.h>

/* Whether constructors may have run already all the same. */
bool first_place_is_lost(void);

#endif
