#include "patcher/catalog_builder.h"

#include "patcher/selection.h"

#include <string.h>

#define CATALOG(bytes) ((struct catalog *)(void *)(bytes).items)

static uint32_t add_string(byte_array *bytes, const char *text)
{
    return text ? bytes_append(bytes, text, strlen(text) + 1, 1) : 0;
}

static struct catalog *finish(byte_array *bytes, struct catalog header)
{
    bytes_append(bytes, NULL, 1, 1); /* so that no string can run past the end */
    header.size = bytes->count;
    memcpy(bytes->items, &header, sizeof header);
    return CATALOG(*bytes);
}

struct catalog *catalog_of_module(const struct module *module)
{
    struct catalog header = {.origin = module->binary.origin};
    ARRAY_EACH (region, module->regions) {
        header.function_count += region->kind == REGION_FUNCTION;
        if (region->is_selected && header.entry_count++ == 0)
            header.first_id = region->function_id;
    }
    byte_array bytes = {0};
    bytes_append(&bytes, NULL, sizeof header + header.entry_count * sizeof(struct catalog_entry),
                 1);
    header.name = add_string(&bytes, module->name);
    char *path = lrealpath(module->binary.path);
    header.path = add_string(&bytes, path);
    free(path);
    header.build_id = add_string(&bytes, module->binary.build_id);

    uint32_t reasons[REFUSAL_COUNT] = {0};
    uint32_t index = 0;
    ARRAY_EACH (function, module->regions) {
        if (!function->is_selected)
            continue;
        const enum refusal refusal = function->refusal ? function->refusal : function->exit_refusal;
        if (!reasons[refusal])
            reasons[refusal] = add_string(&bytes, refusal_text(refusal));
        const struct catalog_entry entry = {
            .address = function->start,
            .name = add_string(&bytes, function->name),
            .reason = reasons[refusal],
            .values = add_string(&bytes, function->values ? function->values->names : NULL),
            .style = function->style,
            .named = function->is_named};
        CATALOG(bytes)->entries[index++] = entry;
    }
    return finish(&bytes, header);
}

struct catalog *catalog_of_notes(const struct plan *plan, const string_array *warnings)
{
    const selector_array selectors = plan ? *plan->selectors : (selector_array){0};
    const struct catalog header = {.note_count = warnings->count + selectors.count};
    byte_array bytes = {0};
    bytes_append(&bytes, NULL, sizeof header + header.note_count * sizeof(struct catalog_note), 1);
    ARRAY_OF(struct catalog_note) notes = {0};
    ARRAY_EACH (warning, *warnings)
        ARRAY_PUSH(notes, (struct catalog_note){NOTE_WARNING, add_string(&bytes, *warning), 0, 0});
    ARRAY_EACH (selector, selectors) {
        struct nearest nearest = {0};
        if (!selector->has_matched)
            nearest = selection_nearest(selector, plan->modules.items, plan->modules.count);
        const struct catalog_note note = {.kind = selector->has_matched ? NOTE_SELECTOR_MATCHED
                                                                        : NOTE_SELECTOR_MISSED,
                                          .text = add_string(&bytes, selector->text),
                                          .nearest = add_string(&bytes, nearest.best),
                                          .distance = nearest.distance};
        ARRAY_PUSH(notes, note);
        free(nearest.best);
    }
    if (notes.count)
        memcpy(bytes.items + sizeof header, notes.items, notes.count * sizeof *notes.items);
    free(notes.items);
    return finish(&bytes, header);
}
