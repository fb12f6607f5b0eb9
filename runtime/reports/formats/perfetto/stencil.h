/* A packed protobuf message that is written again with two of its numbers replaced. Packing takes
 * most of the time of an export, so it is repeated only when a number's length changes. */
#ifndef RUNTIME_REPORTS_FORMATS_PERFETTO_STENCIL_H
#define RUNTIME_REPORTS_FORMATS_PERFETTO_STENCIL_H

#include "runtime/support/array.h"

enum {
    STENCIL_NUMBERS = 2,
    STENCIL_BYTES = 48,
};

/* All zeros is one that has yet to be made. */
struct stencil {
    uint8_t bytes[STENCIL_BYTES];
    uint8_t size;
    uint8_t places[STENCIL_NUMBERS]; /* `size` for a number that the message does not have */
    uint8_t lengths[STENCIL_NUMBERS];
};

/* Appends the message, which must have each number as a varint, even if it is 0, or not at all. */
typedef void stencil_packer(void *context, const uint64_t numbers[STENCIL_NUMBERS]);

static inline uint32_t stencil_length(uint64_t number)
{
    return (uint32_t)(70 - __builtin_clzll(number | 1)) / 7;
}

/* Appends to `out` what `pack` would. */
void stencil_write(struct stencil *stencil, byte_array *out,
                   const uint64_t numbers[STENCIL_NUMBERS], stencil_packer *pack, void *context);

#endif
