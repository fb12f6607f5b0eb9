#include "preload/library/text.h"

#include "runtime/inside/system/system.h"

#include <string.h>
#include <sys/uio.h>

enum {
    CHUNK_BYTES = 64 * 1024
};

void *text_allocate(size_t size)
{
    static char *next;
    static size_t left;
    size = round_up(size, 16);
    if (size > left) {
        const size_t chunk_size = round_up(size, CHUNK_BYTES);
        char *chunk = system_map(chunk_size);
        if (!chunk)
            return NULL;
        next = chunk;
        left = chunk_size;
    }
    next += size;
    left -= size;
    return next - size;
}

char *text_join(const char *start, size_t length, const char *rest)
{
    const size_t rest_size = strlen(rest) + 1;
    char *joined = text_allocate(length + rest_size);
    if (joined) {
        memcpy(joined, start, length);
        memcpy(joined + length, rest, rest_size);
    }
    return joined;
}

char *text_copy(const char *text)
{
    return text_join("", 0, text);
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_contains(const char *text, const char *part)
{
    while (*text && !text_starts_with(text, part))
        text++;
    return *text;
}

const char *text_base_name(const char *path)
{
    const char *name = path + strlen(path);
    while (name > path && name[-1] != '/')
        name--;
    return name;
}

const char *text_hex(uint64_t value, char buffer[HEX_TEXT_BYTES])
{
    char *digit = buffer + HEX_TEXT_BYTES - 1;
    *digit = '\0';
    do
        *--digit = "0123456789abcdef"[value % 16];
    while (value /= 16);
    return digit;
}

void text_warn(int descriptor, const char *subject, const char *problem, const char *consequence)
{
    const char *texts[] = {"libprobe: ", subject, problem, "; ", consequence, "\n"};
    struct iovec parts[sizeof texts / sizeof *texts];
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        parts[i] = (struct iovec){(void *)(uintptr_t)texts[i], strlen(texts[i])};
    if (descriptor >= 0)
        system_write_unsignalled(descriptor, parts, sizeof parts / sizeof *parts);
}
