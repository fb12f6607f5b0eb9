#include "runtime/support/text_file.h"

#include "runtime/support/array.h"

#include <errno.h>
#include <iconv.h>
#include <libiberty/safe-ctype.h>
#include <stdio.h>
#include <string.h>

enum {
    LARGEST_FILE_BYTES = 64 << 20
};

static const char *read_whole(const char *path, byte_array *bytes)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return strerror(errno);
    char block[4096];
    for (size_t got = 0;
         bytes->count < LARGEST_FILE_BYTES && (got = fread(block, 1, sizeof block, file)) > 0;)
        bytes_append(bytes, block, got, 1);
    const char *problem = ferror(file) ? strerror(errno) : feof(file) ? NULL : "it is over 64 MB";
    fclose(file);
    return problem;
}

static char *from_utf16(byte_array *bytes)
{
    char *from = (char *)bytes->items;
    size_t from_left = bytes->count;
    size_t to_left = 2 * from_left;
    char *text = xcalloc(to_left + 1, 1);
    char *to = text;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter != -1) {
        iconv(converter, &from, &from_left, &to, &to_left);
        iconv_close(converter);
    }
    if (from_left)
        free(text);
    return from_left ? NULL : text;
}

/* UTF-8, or UTF-16 with a byte-order mark. NULL for anything with a zero byte in it. */
static char *decode(byte_array *bytes)
{
    const uint8_t *start = bytes->items;
    if (bytes->count >= 2 &&
        (memcmp(start, "\xff\xfe", 2) == 0 || memcmp(start, "\xfe\xff", 2) == 0))
        return from_utf16(bytes);
    if (!bytes->count)
        return xstrdup("");
    const size_t mark = bytes->count >= 3 && memcmp(start, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    return memchr(start, 0, bytes->count)
               ? NULL
               : xmemdup(start + mark, bytes->count - mark, bytes->count + 1);
}

const char *text_file_read(const char *path, char **text)
{
    byte_array bytes = {0};
    const char *problem = read_whole(path, &bytes);
    *text = problem ? NULL : decode(&bytes);
    free(bytes.items);
    return problem || *text ? problem : "it is not UTF-8 text";
}

char *text_file_first_line(const char *path)
{
    char *text = NULL;
    if (!text_file_read(path, &text))
        text[strcspn(text, "\r\n")] = '\0';
    return text;
}

char *text_trim(char *text)
{
    while (ISSPACE(*text))
        text++;
    for (size_t end = strlen(text); end && ISSPACE(text[end - 1]);)
        text[--end] = '\0';
    return text;
}
