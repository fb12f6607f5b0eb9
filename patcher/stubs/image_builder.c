#include "patcher/stubs/image_builder.h"

#include "patcher/arch/arch.h"
#include "patcher/stubs/arena_file.h"
#include "patcher/stubs/catalog_builder.h"

#include <string.h>
#include <sys/mman.h>

typedef ARRAY_OF(struct image_export) export_array;

#define ADD_PART(bytes, array)                                                                     \
    ((struct image_part){                                                                          \
        bytes_append(bytes, (array).items, (array).count * ARRAY_ITEM_SIZE(array), 8),             \
        (array).count})

static uint16_t code_traits(const struct region *region)
{
    const uint8_t style = region->owner->plan.style;
    return (region->owner != region ? CODE_FRAGMENT : 0) |
           (style == STYLE_RING || style == STYLE_PACED ? CODE_TIMED_ENTRY : 0) |
           (style != STYLE_NONE && style != STYLE_COUNT ? CODE_EXITS : 0);
}

/* Lists the regions of every function that is patched, and turns the patches' groups into indexes
 * into that list. */
static void add_ranges(struct image *image, byte_array *bytes, const struct module *module,
                       struct stubs *stubs)
{
    const struct region *regions = module->regions.items;
    bool *is_patched = xcalloc(module->regions.count + 1, sizeof *is_patched);
    uint32_t *range_of = xcalloc(module->regions.count + 1, sizeof *range_of);
    ARRAY_EACH (patch, stubs->patches) {
        patch->group = stubs_group(stubs, module, &regions[patch->group]);
        is_patched[patch->group] = true;
    }
    ARRAY_OF(struct code_range) ranges = {0};
    ARRAY_OF(struct range_check) checks = {0};
    ARRAY_EACH (region, module->regions) {
        const uint32_t group = stubs_group(stubs, module, region);
        if (!region->owner || !(is_patched[group] || region->owner->plan.style != STYLE_NONE))
            continue;
        range_of[region - regions] = ranges.count;
        ARRAY_PUSH(ranges, (struct code_range){
                               region->start, region->size, region->owner->selection.function_id,
                               code_traits(region), arch_frame_words(module, region->owner)});
        const uint8_t *code = binary_bytes(&module->binary, region->start, NULL);
        ARRAY_PUSH(checks, (struct range_check){group, image_hash(code, region->size)});
    }
    ARRAY_EACH (check, checks)
        check->group = range_of[check->group];
    ARRAY_EACH (patch, stubs->patches)
        patch->group = range_of[patch->group];
    image->ranges = ADD_PART(bytes, ranges);
    image->checks = ADD_PART(bytes, checks);
    image->patches = ADD_PART(bytes, stubs->patches);
    free(ranges.items);
    free(checks.items);
    free(range_of);
    free(is_patched);
}

struct image_segment image_segment_of(const struct segment *segment)
{
    const uint32_t protection = PROT_EXEC | (segment->flags & PF_R ? PROT_READ : 0) |
                                (segment->flags & PF_W ? PROT_WRITE : 0);
    return (struct image_segment){segment->start, segment->size, protection};
}

static void add_segments(struct image *image, byte_array *bytes, const struct binary *binary)
{
    ARRAY_OF(struct image_segment) segments = {0};
    ARRAY_EACH (segment, binary->segments)
        if (segment->flags & PF_X)
            ARRAY_PUSH(segments, image_segment_of(segment));
    image->segments = ADD_PART(bytes, segments);
    free(segments.items);
}

static void add_arena(struct image *image, byte_array *bytes, struct stubs *stubs,
                      uint32_t code_start)
{
    const struct unwind_info unwind = arena_file_end(stubs, code_start);
    image->rows = (struct image_part){unwind.rows, stubs->probes.writer.rows.count};
    image->unwind_index = unwind.index;
    image->slot_unwind_index = unwind.slot_index;
    image->fixups = ADD_PART(bytes, stubs->probes.writer.fixups);
    image->arena = ADD_PART(bytes, stubs->probes.writer.bytes);
}

uint64_t image_fingerprint(const struct image *image)
{
    const uint8_t *bytes = (const uint8_t *)image;
    const uint32_t sites = image->ranges.offset;
    const uint32_t code = image->arena.count ? image->arena.offset : image->size;
    const uint32_t shape[] = {image_hash(bytes + sites, code - sites),
                              image->unwind_index,
                              image->slot_unwind_index,
                              image->rows.offset,
                              image->rows.count,
                              image->arena.count,
                              image->fixups.count,
                              image->patches.count,
                              image->ranges.count,
                              image->exports.count};
    return (uint64_t)image_hash((const uint8_t *)shape, sizeof shape) << 32 |
           image_hash(bytes + code, image->size - code);
}

static struct image *finish(struct image *image, byte_array *bytes, export_array *exports,
                            struct stubs *stubs)
{
    image->exports = ADD_PART(bytes, *exports);
    image->size = bytes->count;
    struct image *whole = memcpy(bytes->items, image, sizeof *image);
    whole->fingerprint = image_fingerprint(whole);
    free(exports->items);
    stubs_free(stubs);
    return whole;
}

struct image *image_of_module(struct plan *plan, struct module *module, struct image_target target)
{
    struct image image = {.origin = module->binary.origin, .span = module->binary.span};
    byte_array bytes = {0};
    bytes_append(&bytes, NULL, sizeof image, 1);
    struct stubs stubs = {0};
    const uint32_t code_start = arena_file_begin(&stubs, target.tls_offset);
    stubs_write(&stubs, module,
                &(struct stub_options){
                    target.has_tsc ? FORM_RING : FORM_DIRECT,
                    target.has_tsc && !target.has_counters ? FORM_RING : FORM_DIRECT, plan});
    arena_file_check_size(&stubs, module);

    struct catalog *catalog = catalog_of_module(module);
    image.catalog =
        (struct image_part){bytes_append(&bytes, catalog, catalog->size, 8), catalog->size};
    free(catalog);
    add_ranges(&image, &bytes, module, &stubs);
    add_segments(&image, &bytes, &module->binary);
    if (stubs.patches.count)
        add_arena(&image, &bytes, &stubs, code_start);
    export_array exports = {0};
    ARRAY_EACH (region, module->regions)
        if (region->plan.hook != NO_HOOK && region->trace.is_traced)
            ARRAY_PUSH(exports, (struct image_export){region->plan.hook, region->start});
    return finish(&image, &bytes, &exports, &stubs);
}

struct image *image_for_calibration(struct image_target target)
{
    static const struct {
        enum probe_form entry_form;
        enum event_kind entry_kind;
        enum probe_form exit_form;
    } probes[CALIBRATION_PROBES] = {
        [CALIBRATION_RING] = {FORM_RING, EVENT_ENTRY, FORM_RING},
        [CALIBRATION_NAMED] = {FORM_RING, EVENT_ENTRY, FORM_RING},
        [CALIBRATION_DIRECT] = {FORM_DIRECT, EVENT_ENTRY, FORM_DIRECT},
        [CALIBRATION_POINTS] = {FORM_RING, EVENT_POINT, FORM_RING},
        [CALIBRATION_COUNTED] = {FORM_COUNTER, EVENT_COUNT, FORM_WATCH},
    };
    struct image image = {0};
    byte_array bytes = {0};
    bytes_append(&bytes, NULL, sizeof image, 1);
    struct stubs stubs = {0};
    const uint32_t code_start = arena_file_begin(&stubs, target.tls_offset);
    export_array exports = {0};
    for (uint32_t id = 0; id < CALIBRATION_PROBES; id++) {
        const struct probe entry = {.form = probes[id].entry_form,
                                    .site = site_make(FUNCTION_ID_NONE, probes[id].entry_kind),
                                    .is_named = id == CALIBRATION_NAMED};
        const struct probe exit = {
            .form = probes[id].exit_form,
            .site =
                site_make(FUNCTION_ID_NONE, id == CALIBRATION_POINTS ? EVENT_POINT : EVENT_RETURN),
            .keeps_red_zone = true};
        const uint32_t start =
            stubs_write_empty_function(&stubs, id == CALIBRATION_BARE ? NULL : &entry, &exit);
        ARRAY_PUSH(exports, (struct image_export){id, start});
    }
    add_arena(&image, &bytes, &stubs, code_start);
    return finish(&image, &bytes, &exports, &stubs);
}
