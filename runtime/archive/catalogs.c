#include "runtime/archive/catalogs.h"

#include <string.h>

static ProtobufCBinaryData borrow(const struct catalog *catalog, uint32_t string)
{
    const char *text = string ? catalog_string(catalog, string) : "";
    return (ProtobufCBinaryData){strlen(text), (uint8_t *)(uintptr_t)text};
}

static void add_detail(struct obstack *memory, const struct catalog *catalog, uint32_t place,
                       Stored__Catalog *stored)
{
    const struct catalog_entry *entry = &catalog->entries[place];
    if (!entry->reason && !entry->values && !entry->commit_fault && !entry->named &&
        !entry->is_summed)
        return;
    Stored__Detail *detail = PROTO_NEW(memory, detail);
    detail->place = place;
    detail->reason = borrow(catalog, entry->reason);
    detail->value_names = borrow(catalog, entry->values);
    detail->commit_fault = entry->commit_fault;
    detail->is_named = entry->named != 0;
    detail->is_summed = entry->is_summed != 0;
    PROTO_PUSH(memory, stored, details, detail);
}

static void add_functions(struct obstack *memory, const struct catalog *catalog,
                          Stored__Catalog *stored)
{
    byte_array styles = {0};
    byte_array symbols = {0};
    uint32_t address = 0;
    for (uint32_t i = 0; i < catalog->entry_count; i++) {
        const struct catalog_entry *entry = &catalog->entries[i];
        const ProtobufCBinaryData symbol = borrow(catalog, entry->name);
        PROTO_PUSH(memory, stored, address_steps, (int32_t)(entry->address - address));
        address = entry->address;
        ARRAY_PUSH(styles, entry->style);
        bytes_append(&symbols, symbol.data, symbol.len + 1, 1);
        add_detail(memory, catalog, i, stored);
    }
    stored->styles = proto_bytes(memory, styles.items, styles.count);
    stored->symbols = proto_bytes(memory, symbols.items, symbols.count);
    free(styles.items);
    free(symbols.items);
}

Stored__Catalog *catalogs_store(struct obstack *memory, const struct catalog *catalog)
{
    Stored__Catalog *stored = PROTO_NEW(memory, catalog);
    stored->previous = (uint32_t)catalog->next;
    stored->module = borrow(catalog, catalog->name);
    stored->path = borrow(catalog, catalog->path);
    stored->build_id = borrow(catalog, catalog->build_id);
    stored->origin = catalog->origin;
    stored->function_count = catalog->function_count;
    stored->first_id = catalog->first_id;
    add_functions(memory, catalog, stored);
    for (uint32_t i = 0; i < catalog->note_count; i++) {
        const struct catalog_note *kept = &catalog_notes(catalog)[i];
        Stored__Note *note = PROTO_NEW(memory, note);
        note->kind = kept->kind;
        note->text = borrow(catalog, kept->text);
        note->nearest = borrow(catalog, kept->nearest);
        note->distance = kept->distance;
        PROTO_PUSH(memory, stored, notes, note);
    }
    return stored;
}

/* The strings of a catalog that is being made, which follow its tables. */
struct strings {
    byte_array bytes;
    uint32_t start;
};

static uint32_t add_string(struct strings *strings, ProtobufCBinaryData text)
{
    if (!text.len)
        return 0;
    const uint32_t offset = bytes_append(&strings->bytes, text.data, text.len, 1);
    ARRAY_PUSH(strings->bytes, '\0');
    return strings->start + offset;
}

static bool load_functions(const Stored__Catalog *stored, struct strings *strings,
                           struct catalog *catalog)
{
    const uint32_t symbols = add_string(strings, stored->symbols);
    size_t at = 0;
    uint32_t address = 0;
    for (uint32_t i = 0; i < catalog->entry_count; i++) {
        if (at >= stored->symbols.len)
            return false;
        const size_t length =
            strnlen((const char *)stored->symbols.data + at, stored->symbols.len - at);
        address += (uint32_t)stored->address_steps[i];
        catalog->entries[i] = (struct catalog_entry){.address = address,
                                                     .name = length ? symbols + (uint32_t)at : 0,
                                                     .style = stored->styles.data[i]};
        at += length + 1;
    }
    for (size_t i = 0; i < stored->n_details; i++) {
        const Stored__Detail *detail = stored->details[i];
        if (detail->place >= catalog->entry_count)
            return false;
        struct catalog_entry *entry = &catalog->entries[detail->place];
        entry->reason = add_string(strings, detail->reason);
        entry->values = add_string(strings, detail->value_names);
        entry->commit_fault = (uint8_t)detail->commit_fault;
        entry->named = detail->is_named != 0;
        entry->is_summed = detail->is_summed != 0;
    }
    return true;
}

struct catalog *catalogs_load(const Stored__Catalog *stored)
{
    const size_t tables = sizeof(struct catalog) +
                          stored->n_address_steps * sizeof(struct catalog_entry) +
                          stored->n_notes * sizeof(struct catalog_note);
    if (stored->styles.len != stored->n_address_steps || tables > INT32_MAX)
        return NULL;
    struct strings strings = {.start = (uint32_t)tables};
    struct catalog *catalog = xmalloc(tables);
    *catalog = (struct catalog){.next = stored->previous,
                                .origin = stored->origin,
                                .function_count = stored->function_count,
                                .first_id = stored->first_id,
                                .entry_count = (uint32_t)stored->n_address_steps,
                                .note_count = (uint32_t)stored->n_notes};
    catalog->name = add_string(&strings, stored->module);
    catalog->path = add_string(&strings, stored->path);
    catalog->build_id = add_string(&strings, stored->build_id);
    struct catalog_note *notes =
        (struct catalog_note *)(void *)(catalog->entries + catalog->entry_count);
    const uint32_t empty = strings.start + bytes_append(&strings.bytes, "", 1, 1);
    for (size_t i = 0; i < stored->n_notes; i++) {
        const Stored__Note *note = stored->notes[i];
        notes[i] = (struct catalog_note){.kind = note->kind, .distance = note->distance};
        notes[i].text = note->text.len ? add_string(&strings, note->text) : empty;
        notes[i].nearest = add_string(&strings, note->nearest);
    }
    const bool is_sound = load_functions(stored, &strings, catalog);
    catalog->size = strings.start + strings.bytes.count;
    catalog = xrealloc(catalog, catalog->size);
    memcpy((char *)catalog + tables, strings.bytes.items, strings.bytes.count);
    free(strings.bytes.items);
    if (is_sound)
        return catalog;
    free(catalog);
    return NULL;
}
