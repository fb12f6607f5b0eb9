/* How a block of items holds the messages of a recording: each after a header. */
#ifndef RUNTIME_ARCHIVE_ITEMS_H
#define RUNTIME_ARCHIVE_ITEMS_H

#include <stdint.h>

enum item_kind {
    ITEM_PROGRAM = 1,
    ITEM_CATALOG = 2,
    ITEM_PROCESS = 3,
    ITEM_THREAD = 4,
};

/* Little-endian. */
struct item_header {
    uint32_t kind;
    uint32_t size;
};

#endif
