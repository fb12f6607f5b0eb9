#include "runtime/model/call_values.h"

#include "runtime/support/hash.h"
#include "runtime/support/names.h"

#include <string.h>

struct known_name {
    UT_hash_handle hh;
    char text[];
};

static const char *lasting_copy(struct known_name **names, const char *start, size_t length)
{
    char *raw = xstrndup(start, length);
    char *text = name_printable(raw);
    struct known_name *known = NULL;
    HASH_FIND_STR(*names, text, known);
    if (!known) {
        known = xcalloc(1, sizeof *known + strlen(text) + 1);
        memcpy(known->text, text, strlen(text) + 1);
        HASH_ADD_STR(*names, text, known);
    }
    free(text);
    free(raw);
    return known->text;
}

struct value_names call_values_names(struct known_name **known, const char *list)
{
    struct value_names names = {0};
    while (*list && names.count < VALUE_LIMIT) {
        const size_t length = strcspn(list, ",");
        names.items[names.count++] = lasting_copy(known, list, length);
        list += length + (list[length] != '\0');
    }
    return names;
}

void call_values_free_names(struct known_name **known)
{
    HASH_FREE_ALL(*known);
}

void call_values_read(const struct call_values *stored, const struct value_names *names,
                      struct call_value *values)
{
    for (uint32_t i = 0; i < names->count; i++) {
        values[i] = (struct call_value){.name = names->items[i]};
        if (!stored || !(stored->known >> i & 1))
            continue;
        const bool is_text = stored->is_text >> i & 1;
        const uint64_t offset = (uint64_t)stored->numbers[i];
        values[i].is_known = !is_text || offset < VALUE_TEXT_BYTES;
        values[i].number = is_text ? 0 : stored->numbers[i];
        if (!is_text || !values[i].is_known)
            continue;
        char *text = xstrndup(stored->text + offset, VALUE_TEXT_BYTES - offset);
        if (stored->is_cut >> i & 1)
            text = reconcat(text, text, "...", NULL);
        values[i].text = name_printable_lines(text);
        free(text);
    }
}

void call_values_free(struct call_value *values, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        free(values[i].text);
}
