#include "runtime/reports/formats/perfetto/stencil.h"

#include <string.h>

/* A number starts at the byte that changes with its lowest bit. */
static void make(struct stencil *stencil, byte_array *out, const uint64_t numbers[STENCIL_NUMBERS],
                 stencil_packer *pack, void *context)
{
    const uint32_t start = out->count;
    pack(context, numbers);
    const uint32_t end = out->count;
    if (end - start > STENCIL_BYTES)
        return;
    stencil->size = (uint8_t)(end - start);
    memcpy(stencil->bytes, out->items + start, stencil->size);
    for (int i = 0; i < STENCIL_NUMBERS; i++) {
        uint64_t changed[STENCIL_NUMBERS];
        memcpy(changed, numbers, sizeof changed);
        changed[i] ^= 1;
        pack(context, changed);
        uint8_t place = 0;
        while (place < stencil->size && out->items[end + place] == stencil->bytes[place])
            place++;
        stencil->places[i] = place;
        stencil->lengths[i] = (uint8_t)stencil_length(numbers[i]);
        out->count = end;
    }
}

void stencil_write(struct stencil *stencil, byte_array *out,
                   const uint64_t numbers[STENCIL_NUMBERS], stencil_packer *pack, void *context)
{
    for (int i = 0; i < STENCIL_NUMBERS; i++) {
        if (stencil->lengths[i] != stencil_length(numbers[i])) {
            make(stencil, out, numbers, pack, context);
            return;
        }
    }
    uint8_t *message = memcpy(ARRAY_EXTEND(*out, STENCIL_BYTES), stencil->bytes, STENCIL_BYTES);
    out->count -= STENCIL_BYTES - (uint32_t)stencil->size;
    for (int i = 0; i < STENCIL_NUMBERS; i++) {
        if (stencil->places[i] == stencil->size)
            continue;
        uint8_t *byte = message + stencil->places[i];
        uint64_t rest = numbers[i];
        for (; rest >= 0x80; rest >>= 7)
            *byte++ = (uint8_t)(rest | 0x80);
        *byte = (uint8_t)rest;
    }
}
