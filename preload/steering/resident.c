#include "preload/steering/resident.h"

#include "preload/helper/library_build.h"
#include "runtime/inside/system/syscall.h"

#include <inttypes.h>
#include <string.h>

enum {
    /* So that a list with a loop comes to an end. */
    LIST_LIMIT = 1 << 16,
    LARGEST_PART_BYTES = 1 << 30,
};

char *resident_find_at(struct resident *resident, uintptr_t base, bool is_injected)
{
    char page[LEAST_PAGE_BYTES] = "";
    remote_peek(&resident->remote, base, page, sizeof page);
    const size_t name_size = round_up(sizeof CONTROL_NOTE, sizeof(int32_t));
    const char *name = memmem(page, sizeof page - 2 * name_size, CONTROL_NOTE, sizeof CONTROL_NOTE);
    if (!name)
        return NULL;
    int32_t distance = 0;
    memcpy(&distance, name + name_size, sizeof distance);
    const uintptr_t address = base + (uintptr_t)(name + name_size - page + distance);
    resident->was_injected |= is_injected;
    if (!library_build_matches(page))
        return xasprintf("process %" PRId32 " has the libprobe.so of another build; use the "
                         "probe command of that one",
                         resident->remote.pid);
    struct control control = {0};
    remote_peek(&resident->remote, address, &control, sizeof control);
    /* One that is not relocated is still being loaded, or its injection was cut short. */
    if ((uintptr_t)control.code_start != base || control.mode == CONTROL_RETIRED)
        return NULL;
    if (is_injected && control.mode == CONTROL_STARTING)
        control.mode = CONTROL_IDLE;
    resident->address = address;
    resident->control = control;
    return NULL;
}

char *resident_find(struct resident *resident)
{
    resident->address = 0;
    resident->control = (struct control){0};
    char *problem = NULL;
    mapping_array mappings = {0};
    procfs_read_maps(resident->remote.pid, &mappings);
    ARRAY_EACH (mapping, mappings)
        if (!problem && resident->control.mode == CONTROL_IDLE && !mapping->offset &&
            strstr(lbasename(mapping->path), "libprobe"))
            problem = resident_find_at(resident, mapping->start,
                                       strcmp(mapping->path, "/memfd:" INJECTED_NAME) == 0);
    procfs_free_maps(&mappings);
    return problem;
}

static void free_modules(struct resident *resident)
{
    ARRAY_EACH (module, resident->modules) {
        ARRAY_EACH (variant, module->variants) {
            free(variant->layout.ranges);
            free(variant->layout.checks);
            free(variant->layout.patches);
            free(variant->layout.rows);
        }
        free(module->variants.items);
    }
    resident->modules.count = 0;
}

void resident_close(struct resident *resident)
{
    free_modules(resident);
    free(resident->modules.items);
    remote_close(&resident->remote);
}

void resident_read_control(struct resident *resident)
{
    remote_read(&resident->remote, resident->address, &resident->control, sizeof resident->control);
}

static void read_variants(struct remote *remote, struct resident_module *module)
{
    struct variant variant = {.next = module->record.variants};
    while (variant.next && module->variants.count < LIST_LIMIT) {
        struct resident_variant copy = {.address = (uintptr_t)variant.next};
        remote_read(remote, copy.address, &variant, sizeof variant);
        copy.image = (uintptr_t)variant.image;
        copy.arena = (uintptr_t)variant.commitment.arena;
        remote_read(remote, copy.image, &copy.layout.header, sizeof copy.layout.header);
        ARRAY_PUSH(module->variants, copy);
    }
}

void resident_read_modules(struct resident *resident)
{
    free_modules(resident);
    resident_read_control(resident);
    struct resident_module module = {.record.next = resident->control.modules};
    for (uint32_t steps = 0; module.record.next && steps < LIST_LIMIT; steps++) {
        module = (struct resident_module){.address = (uintptr_t)module.record.next};
        remote_read(&resident->remote, module.address, &module.record, sizeof module.record);
        if (!module.record.link)
            continue;
        read_variants(&resident->remote, &module);
        ARRAY_PUSH(resident->modules, module);
    }
    ARRAY_SORT_BY(resident->modules, record.place);
}

struct resident_variant *resident_variant_at(const struct resident_module *module,
                                             const void *address)
{
    ARRAY_EACH (variant, module->variants)
        if (variant->address == (uintptr_t)address)
            return variant;
    return NULL;
}

static void *copy_part(struct remote *remote, uintptr_t base, struct image_part *part, size_t size)
{
    if (!base || part->count > LARGEST_PART_BYTES / size)
        part->count = 0;
    return remote_copy(remote, base + part->offset, part->count * size);
}

const struct layout *resident_layout(struct resident *resident, struct resident_variant *variant)
{
    if (!variant)
        return NULL;
    struct remote *remote = &resident->remote;
    struct layout *layout = &variant->layout;
    struct image *header = &layout->header;
    if (layout->ranges)
        return layout;
    layout->ranges = copy_part(remote, variant->image, &header->ranges, sizeof *layout->ranges);
    header->checks.count = header->ranges.count;
    layout->checks = copy_part(remote, variant->image, &header->checks, sizeof *layout->checks);
    layout->patches = copy_part(remote, variant->image, &header->patches, sizeof *layout->patches);
    layout->rows = copy_part(remote, variant->arena, &header->rows, sizeof *layout->rows);
    return layout;
}

struct layout layout_of_image(struct image *image)
{
    char *bytes = (char *)image;
    return (struct layout){.header = *image,
                           .ranges = (void *)(bytes + image->ranges.offset),
                           .checks = (void *)(bytes + image->checks.offset),
                           .patches = (void *)(bytes + image->patches.offset),
                           .rows = (void *)(bytes + image->arena.offset + image->rows.offset)};
}
