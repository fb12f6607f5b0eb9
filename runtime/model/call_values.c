#include "runtime/model/call_values.h"

#include "runtime/support/names.h"

struct known_name {
    char *text;
    UT_hash_handle hh;
};

static const char *lasting_copy(const char *start, size_t length)
{
    static struct known_name *names;
    char *raw = xstrndup(start, length);
    char *text = name_printable(raw);
    free(raw);
    struct known_name *known = NULL;
    HASH_FIND_STR(names, text, known);
    if (known) {
        free(text);
        return known->text;
    }
    known = xcalloc(1, sizeof *known);
    known->text = text;
    HASH_ADD_KEYPTR(hh, names, text, strlen(text), known);
    return text;
}

struct value_names value_reader_names(const struct source *source, uint32_t function)
{
    struct value_names names = {0};
    const char *list = "";
    for (const struct known_catalog *known = source->catalogs; known; known = known->next) {
        const struct catalog *catalog = known->catalog;
        const uint32_t index = function - catalog->first_id;
        const uint32_t string = index < catalog->entry_count ? catalog->entries[index].values : 0;
        list = string && string < catalog->size ? catalog_string(catalog, string) : list;
    }
    while (*list && names.count < VALUE_LIMIT) {
        const size_t length = strcspn(list, ",");
        names.items[names.count++] = lasting_copy(list, length);
        list += length + (list[length] != '\0');
    }
    return names;
}

void value_reader_read(const struct call_values *stored, const struct value_names *names,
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

void value_reader_free(struct call_value *values, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        free(values[i].text);
}
