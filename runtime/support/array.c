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

void strings_free(string_array *strings)
{
    ARRAY_EACH (string, *strings)
        free(*string);
    free(strings->items);
    *strings = (string_array){0};
}
