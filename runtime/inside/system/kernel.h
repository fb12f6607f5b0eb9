/* What libprobe uses of Linux that older headers lack. Numbers as new as these are the same on
 * every 64-bit architecture but Alpha and MIPS. */
#ifndef RUNTIME_INSIDE_SYSTEM_KERNEL_H
#define RUNTIME_INSIDE_SYSTEM_KERNEL_H

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#ifndef MADV_WIPEONFORK
#define MADV_WIPEONFORK 18 /* Linux 4.14 */
#endif
#ifndef MAP_FIXED_NOREPLACE
#define MAP_FIXED_NOREPLACE 0x100000 /* 4.17 */
#endif
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434 /* 5.3 */
#endif
#ifndef SYS_pidfd_getfd
#define SYS_pidfd_getfd 438 /* 5.6 */
#endif
#ifndef SYS_close_range
#define SYS_close_range 436 /* 5.9 */
#endif
#ifndef PERF_RECORD_MISC_MMAP_BUILD_ID
#define PERF_RECORD_MISC_MMAP_BUILD_ID (1 << 14) /* 5.12 */
#endif
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23 /* 5.14 */
#endif

/* The headers have these as enumerators and bit-fields, for which there is no #ifndef. */
enum {
    KERNEL_PERF_FORMAT_LOST = 1 << 4 /* 6.0 */
};

enum kernel_perf_flag {
    KERNEL_PERF_BUILD_ID = 34,       /* 5.12 */
    KERNEL_PERF_INHERIT_THREAD = 35, /* 5.13 */
};

/* The flags are the bits of the word after read_format. Returns whether this one changed. */
static inline bool kernel_set_perf_flag(struct perf_event_attr *attributes,
                                        enum kernel_perf_flag flag, bool is_set)
{
    uint64_t *flags = (uint64_t *)((char *)attributes + sizeof attributes->read_format +
                                   __builtin_offsetof(struct perf_event_attr, read_format));
    const bool changes = (*flags >> flag & 1) != is_set;
    *flags ^= (uint64_t)changes << flag;
    return changes;
}

#endif
