#include "preload/library/text.h"

#include "runtime/system/system.h"

#include <errno.h>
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

static int64_t write_line(void *parts)
{
    return SYSTEM_CALL(SYS_writev, 2, parts, 4);
}

void text_warn(const char *message, const char *detail)
{
    const char *texts[] = {"libprobe: ", message, detail, "\n"};
    struct iovec parts[4];
    for (int i = 0; i < 4; i++)
        parts[i] = (struct iovec){(void *)(uintptr_t)texts[i], strlen(texts[i])};
    /* In an errand if possible, where a closed pipe's SIGPIPE is harmless. */
    const int64_t result = system_errand(write_line, parts);
    if (result == -EAGAIN || result == -ENOMEM || result == -EPERM)
        write_line(parts);
}
