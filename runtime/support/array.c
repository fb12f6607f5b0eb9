#include "runtime/support/array.h"

#include <string.h>

uint32_t bytes_append(byte_array *bytes, const void *data, size_t size, uint32_t alignment)
{
    const uint32_t padding = -bytes->count & (alignment - 1);
    uint8_t *end = ARRAY_EXTEND(*bytes, padding + (uint32_t)size);
    memset(end, 0, data ? padding : padding + size);
    if (data)
        memcpy(end + padding, data, size);
    return bytes->count - (uint32_t)size;
}

void array_sort_by(void *items, uint32_t count, size_t item_size, size_t key_offset)
{
    if (count < 2)
        return;
    /* Each is a key above an index. The keys are sorted a byte at a time, from the lowest. */
    uint64_t *memory = xmalloc(2 * sizeof *memory * count);
    uint64_t *order = memory;
    uint64_t *spare = memory + count;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t key = 0;
        memcpy(&key, (char *)items + i * item_size + key_offset, sizeof key);
        order[i] = (uint64_t)key << 32 | i;
    }
    for (int shift = 32; shift < 64; shift += 8) {
        uint32_t starts[257] = {0};
        for (uint32_t i = 0; i < count; i++)
            starts[(order[i] >> shift & 0xff) + 1]++;
        for (int digit = 1; digit < 256; digit++)
            starts[digit] += starts[digit - 1];
        for (uint32_t i = 0; i < count; i++)
            spare[starts[order[i] >> shift & 0xff]++] = order[i];
        uint64_t *sorted = spare;
        spare = order;
        order = sorted;
    }
    char *copy = xmemdup(items, count * item_size, count * item_size);
    for (uint32_t i = 0; i < count; i++)
        memcpy((char *)items + i * item_size, copy + (uint32_t)order[i] * item_size, item_size);
    free(copy);
    free(memory);
}

void strings_free(string_array *strings)
{
    ARRAY_EACH (string, *strings)
        free(*string);
    free(strings->items);
    *strings = (string_array){0};
}
