/* How every .probe file begins. docs/profile-format.md lists the released versions. */
#ifndef RUNTIME_INSIDE_JOURNAL_PREAMBLE_H
#define RUNTIME_INSIDE_JOURNAL_PREAMBLE_H

#include <stdint.h>

#define PROFILE_SUFFIX ".probe"
/* A file of format 1 has this magic too, and is laid out as a journal. */
#define ARCHIVE_MAGIC "libprobe"
#define JOURNAL_MAGIC "probelog"

enum {
    PROFILE_VERSION = 2
};

struct preamble {
    char magic[8];
    uint32_t version; /* little-endian */
};

#endif
