#include "runtime/support/names.h"

#include "runtime/support/array.h"

#include <inttypes.h>
#include <libiberty/demangle.h>
#include <libiberty/safe-ctype.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

enum {
    LONGEST_COMPARED_NAME = 256
};

bool name_is_mangled(const char *symbol)
{
    return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

char *name_demangle(const char *symbol, bool with_parameters)
{
    if (!name_is_mangled(symbol))
        return NULL;
    return cplus_demangle(symbol, DMGL_AUTO | DMGL_ANSI | (with_parameters ? DMGL_PARAMS : 0));
}

char *name_of_address(uint64_t address, const char *module)
{
    return xasprintf("0x%" PRIx64 "@%s", address, module);
}

char *name_in_hex(const void *bytes, size_t size)
{
    char *text = xcalloc(2 * size + 1, 1);
    for (size_t i = 0; i < size; i++)
        sprintf(text + 2 * i, "%02x", ((const uint8_t *)bytes)[i]);
    return text;
}

/* The length of the printable character at `text`, or 0. */
static size_t printable_length(const char *text)
{
    static locale_t utf8;
    if (!(*text & 0x80))
        return ISPRINT(*text) ? 1 : 0;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    const locale_t previous = uselocale(utf8);
    wchar_t character = 0;
    const size_t length = mbrtowc(&character, text, strnlen(text, 4), &(mbstate_t){0});
    const bool is_printable =
        length <= 4 && (wcwidth(character) > 0 || iswctype((wint_t)character, wctype("combining")));
    uselocale(previous);
    return is_printable ? length : 0;
}

static char *escape(const char *text, bool keeps_lines)
{
    static const char spaces[] = "\n\r\t";
    char *copy = xmalloc(4 * strlen(text) + 1);
    char *end = copy;
    while (*text) {
        const char *space = strchr(spaces, *text);
        const size_t length = space && keeps_lines ? 1 : printable_length(text);
        if (length)
            end = mempcpy(end, text, length);
        else if (space)
            end += sprintf(end, "\\%c", "nrt"[space - spaces]);
        else
            end += sprintf(end, "\\x%02x", (unsigned char)*text);
        text += length ? length : 1;
    }
    *end = '\0';
    return xrealloc(copy, (size_t)(end - copy) + 1);
}

char *name_printable(const char *text)
{
    return escape(text, false);
}

char *name_printable_lines(const char *text)
{
    return escape(text, true);
}

int name_fitting_length(const char *text, int limit)
{
    int length = (int)strnlen(text, (size_t)limit);
    while (length && (text[length] & 0xc0) == 0x80)
        length--;
    return length;
}

/* Levenshtein's distance, or `limit` as soon as it is clear that it is no less. */
static uint32_t edit_distance(const char *from, const char *to, uint32_t limit)
{
    const uint32_t from_length = (uint32_t)strnlen(from, LONGEST_COMPARED_NAME);
    const uint32_t to_length = (uint32_t)strnlen(to, LONGEST_COMPARED_NAME);
    if ((uint32_t)abs((int)from_length - (int)to_length) >= limit)
        return limit;
    uint32_t row[LONGEST_COMPARED_NAME + 1];
    for (uint32_t j = 0; j <= to_length; j++)
        row[j] = j;
    for (uint32_t i = 1; i <= from_length; i++) {
        uint32_t diagonal = row[0];
        uint32_t least = row[0] = i;
        for (uint32_t j = 1; j <= to_length; j++) {
            const uint32_t replaced = diagonal + (TOLOWER(from[i - 1]) != TOLOWER(to[j - 1]));
            const uint32_t shifted = (row[j] < row[j - 1] ? row[j] : row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = replaced < shifted ? replaced : shifted;
            least = row[j] < least ? row[j] : least;
        }
        if (least >= limit)
            return limit;
    }
    return row[to_length];
}

void nearest_offer(struct nearest *nearest, const char *candidate)
{
    const uint32_t limit = nearest->best ? nearest->distance : UINT32_MAX;
    const uint32_t distance = edit_distance(nearest->wanted, candidate, limit);
    if (distance < limit) {
        free(nearest->best);
        nearest->best = xstrdup(candidate);
        nearest->distance = distance;
    }
}
