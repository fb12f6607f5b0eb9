#include "patcher/stubs/catalog_builder.h"

#include "patcher/code/regions.h"
#include "patcher/plan/selection.h"
#include "runtime/support/paths.h"

#include <string.h>

#define CATALOG(bytes) ((struct catalog *)(void *)(bytes).items)

static uint32_t add_string(byte_array *bytes, const char *text)
{
    return text ? bytes_append(bytes, text, strlen(text) + 1, 1) : 0;
}

static struct catalog *finish(byte_array *bytes, struct catalog *header)
{
    bytes_append(bytes, NULL, 1, 1); /* so that no string can run past the end */
    header->size = bytes->count;
    memcpy(bytes->items, header, sizeof *header);
    return CATALOG(*bytes);
}

struct catalog *catalog_of_module(const struct module *module)
{
    struct catalog header = {.origin = module->binary.origin};
    ARRAY_EACH (region, module->regions) {
        header.function_count += region->kind == REGION_FUNCTION;
        if (region->selection.is_selected && !region->selection.is_in_catalog &&
            header.entry_count++ == 0)
            header.first_id = region->selection.function_id;
    }
    byte_array bytes = {0};
    bytes_append(&bytes, NULL, sizeof header + header.entry_count * sizeof(struct catalog_entry),
                 1);
    const struct code_bytes code = regions_measure(module);
    const struct catalog_note notes[] = {
        {.kind = NOTE_CODE_BYTES, .distance = code.all},
        {.kind = NOTE_KNOWN_CODE_BYTES, .distance = code.in_regions}};
    header.note_count = COUNT_OF(notes);
    bytes_append(&bytes, notes, sizeof notes, 1);
    header.name = add_string(&bytes, module->name);
    char *path = path_resolve(module->binary.path);
    header.path = add_string(&bytes, path);
    free(path);
    header.build_id = add_string(&bytes, module->binary.build_id);

    uint32_t reasons[REFUSAL_COUNT] = {0};
    uint32_t index = 0;
    ARRAY_EACH (function, module->regions) {
        if (!function->selection.is_selected || function->selection.is_in_catalog)
            continue;
        const enum refusal refusal =
            function->plan.refusal ? function->plan.refusal : function->plan.exit_refusal;
        if (!reasons[refusal])
            reasons[refusal] = add_string(&bytes, refusal_text(refusal));
        const struct catalog_entry entry = {
            .address = function->start,
            .name = add_string(&bytes, function->name),
            .reason = reasons[refusal],
            .values = add_string(
                &bytes, function->selection.values ? function->selection.values->names : NULL),
            .style = function->plan.style,
            .named = function->selection.is_named,
            .is_summed = function->selection.values && function->selection.values->has_sum};
        CATALOG(bytes)->entries[index++] = entry;
    }
    return finish(&bytes, &header);
}

static void reuse_ids(struct module *module, const struct catalog *known)
{
    for (uint32_t i = 0; i < known->entry_count; i++) {
        const struct catalog_entry *entry = &known->entries[i];
        struct region *function = module_region_at(module, entry->address);
        if (function && function->start == entry->address && function->selection.is_selected &&
            function->plan.style == entry->style && function->selection.is_named == entry->named) {
            function->selection.function_id = known->first_id + i;
            function->selection.is_in_catalog = true;
        }
    }
}

void catalog_renumber(struct module *module, const catalog_array *known, uint32_t *next_id)
{
    ARRAY_EACH (catalog, *known)
        reuse_ids(module, *catalog);
    ARRAY_EACH (function, module->regions)
        if (function->selection.is_selected && !function->selection.is_in_catalog)
            function->selection.function_id = (*next_id)++;
}

enum {
    /* These searches take time, and a long list has many names that are absent. */
    INLINE_SEARCHES = 8,
    NEAREST_SEARCHES = 16,
};

/* Strings count from their own start until the number of notes is known. */
struct note_list {
    ARRAY_OF(struct catalog_note) notes;
    byte_array strings;
};

static void add_note(struct note_list *list, enum note_kind kind, const char *text,
                     const char *nearest, uint32_t distance)
{
    const uint32_t text_offset = add_string(&list->strings, text);
    const uint32_t nearest_offset = add_string(&list->strings, nearest);
    ARRAY_PUSH(list->notes, (struct catalog_note){kind, text_offset, nearest_offset, distance});
}

static void add_selector_notes(struct note_list *list, const struct plan *plan)
{
    uint32_t missed = 0;
    ARRAY_EACH (selector, *plan->selectors) {
        struct module *modules = plan->modules.items;
        char *inlined = selector->has_matched || missed++ >= INLINE_SEARCHES
                            ? NULL
                            : selection_describe_inlined(selector, modules, plan->modules.count);
        struct nearest nearest = {.best = inlined};
        if (!selector->has_matched && !inlined && missed <= NEAREST_SEARCHES)
            nearest = selection_nearest(selector, modules, plan->modules.count);
        add_note(list,
                 selector->has_matched ? NOTE_SELECTOR_MATCHED
                 : inlined             ? NOTE_SELECTOR_INLINED
                                       : NOTE_SELECTOR_MISSED,
                 selector->text, nearest.best, nearest.distance);
        free(nearest.best);
    }
}

static void add_point_notes(struct note_list *list, const struct plan *plan)
{
    ARRAY_EACH (point, plan->points) {
        if (point->transaction)
            add_note(list, NOTE_TRANSACTION, point->transaction, NULL, 0);
        const bool is_refused = point->problem_rank == MISS_REFUSED;
        add_note(list, point->site_count ? NOTE_POINT_PLACED : NOTE_POINT_MISSED, point->label,
                 is_refused || !point->site_count ? point->problem : NULL, point->problem_rank);
    }
}

struct catalog *catalog_of_notes(const struct plan *plan, const string_array *warnings)
{
    struct note_list list = {0};
    bytes_append(&list.strings, NULL, 1, 1);
    ARRAY_EACH (warning, *warnings)
        add_note(&list, NOTE_WARNING, *warning, NULL, 0);
    if (plan) {
        add_selector_notes(&list, plan);
        add_point_notes(&list, plan);
    }
    const uint32_t strings =
        (uint32_t)(sizeof(struct catalog) + list.notes.count * sizeof(struct catalog_note));
    byte_array bytes = {0};
    bytes_append(&bytes, NULL, sizeof(struct catalog), 1);
    ARRAY_EACH (note, list.notes) {
        note->text += strings;
        note->nearest += note->nearest ? strings : 0;
        bytes_append(&bytes, note, sizeof *note, 1);
    }
    bytes_append(&bytes, list.strings.items, list.strings.count, 1);
    free(list.notes.items);
    free(list.strings.items);
    return finish(&bytes, &(struct catalog){.note_count = list.notes.count});
}
