/* Collects the bytes of an arena, with their fixups and the rows by which stubs are unwound. */
#ifndef PATCHER_WRITER_WRITER_H
#define PATCHER_WRITER_WRITER_H

#include "patcher/inside/format/image.h"
#include "runtime/support/array.h"

#include <string.h>

struct writer {
    byte_array bytes;
    address_array fixups;
    ARRAY_OF(struct stub_row) rows;
    uint32_t origin;
    uint32_t depth;
};

static inline uint32_t writer_here(const struct writer *writer)
{
    return writer->bytes.count;
}

void writer_free(struct writer *writer);
void writer_fixup(struct writer *writer, uint32_t offset, enum fixup_kind kind);
/* What is written next stands for this place in the program, with ROW_IS_PROBE if it is added. */
void writer_stand_for(struct writer *writer, uint32_t origin, uint32_t depth);

#define PUT(writer, ...)                                                                           \
    put_bytes(writer, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static inline void put_bytes(struct writer *writer, const void *bytes, uint32_t size)
{
    memcpy(ARRAY_EXTEND(writer->bytes, size), bytes, size);
}

/* Returns the offset after it. */
static inline uint32_t put_32(struct writer *writer, uint32_t value)
{
    put_bytes(writer, &value, sizeof value);
    return writer_here(writer);
}

#endif
