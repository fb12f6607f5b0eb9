#include "patcher/stubs/image_check.h"

#include "patcher/arch/arch.h"
#include "patcher/stubs/image_builder.h"

#include <string.h>

enum {
    PART_ALIGNMENT = 8,
    /* Of an .eh_frame_hdr. */
    INDEX_COUNT_OFFSET = 8,
    INDEX_HEADER_BYTES = 12,
    INDEX_ENTRY_BYTES = 8,
};

static bool is_within(uint64_t start, uint64_t size, uint64_t limit)
{
    return start + size <= limit;
}

/* The library gives back the pages from the fixups to the exports, so the order matters too. */
static bool are_parts_in_order(const struct image *image)
{
    const struct {
        struct image_part part;
        size_t item_size;
    } parts[] = {{image->catalog, 1},
                 {image->ranges, sizeof(struct code_range)},
                 {image->checks, sizeof(struct range_check)},
                 {image->patches, sizeof(struct patch)},
                 {image->segments, sizeof(struct image_segment)},
                 {image->fixups, sizeof(uint32_t)},
                 {image->arena, 1},
                 {image->exports, sizeof(struct image_export)}};
    uint64_t end = sizeof *image;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const struct image_part part = parts[i].part;
        if (!part.offset && !part.count)
            continue;
        if (part.offset < end || part.offset % PART_ALIGNMENT)
            return false;
        end = part.offset + part.count * parts[i].item_size;
    }
    return end == image->size && image->ranges.offset && image->checks.count == image->ranges.count;
}

static bool are_segments_the_files(const struct image *image, const struct binary *binary)
{
    const struct image_segment *segments = IMAGE_ITEMS(image, segments);
    uint32_t count = 0;
    ARRAY_EACH (segment, binary->segments) {
        const struct image_segment expected = image_segment_of(segment);
        if (segment->flags & PF_X && (count == image->segments.count ||
                                      memcmp(&segments[count++], &expected, sizeof expected) != 0))
            return false;
    }
    return count == image->segments.count;
}

/* Once the segments are known to be the file's. */
static inline bool is_code(const struct image *image, uint32_t start, uint32_t size)
{
    const struct image_segment *segments = IMAGE_ITEMS(image, segments);
    for (uint32_t i = 0; i < image->segments.count; i++)
        if (is_within(start - segments[i].start, size, segments[i].size))
            return true;
    return false;
}

bool image_is_catalog_sound(const struct catalog *catalog, uint64_t size)
{
    if (size <= sizeof *catalog || catalog->size != size || catalog->next ||
        !catalog_is_sound(catalog))
        return false;
    for (uint32_t i = 0; i < catalog->note_count; i++)
        if (catalog_notes(catalog)[i].kind >= NOTE_KIND_COUNT)
            return false;
    return true;
}

static bool is_catalog_the_files(const struct image *image, const struct binary *binary,
                                 uint32_t *next_id)
{
    const struct catalog *catalog = IMAGE_ITEMS(image, catalog);
    if (!image_is_catalog_sound(catalog, image->catalog.count) || !catalog->name ||
        !catalog->path || catalog->origin != binary->origin ||
        strcmp(catalog->build_id ? catalog_string(catalog, catalog->build_id) : "",
               binary->build_id ? binary->build_id : "") != 0)
        return false;
    /* Functions past the limit have no id. */
    if (catalog->entry_count && *next_id < FUNCTION_ID_LIMIT && catalog->first_id != *next_id)
        return false;
    *next_id += catalog->entry_count;
    for (uint32_t i = 0; i < catalog->entry_count; i++) {
        const struct catalog_entry *entry = &catalog->entries[i];
        if (entry->style > STYLE_EXITS || entry->commit_fault || !is_code(image, entry->address, 1))
            return false;
    }
    return true;
}

static bool are_ranges_sound(const struct image *image, uint32_t next_id)
{
    const struct code_range *ranges = IMAGE_ITEMS(image, ranges);
    const struct range_check *checks = IMAGE_ITEMS(image, checks);
    uint32_t end = 0;
    for (uint32_t i = 0; i < image->ranges.count; i++) {
        const struct code_range *range = &ranges[i];
        if (range->start < end || !is_code(image, range->start, range->size) ||
            range->function >= next_id || range->function >= FUNCTION_ID_LIMIT ||
            checks[i].group >= image->ranges.count)
            return false;
        end = range->start + range->size;
    }
    return true;
}

static bool is_patch_sound(const struct image *image, const struct patch *patch,
                           const struct binary *binary)
{
    if (patch->kind == PATCH_SEMAPHORE)
        return !patch->length &&
               binary_is_writable(binary, binary->origin + patch->address, sizeof(uint16_t));
    if (!is_code(image, patch->address, patch->length) || !arch_can_write_patch(patch))
        return false;
    return patch->kind == PATCH_SHORT_JUMP
               ? is_code(image, patch->target, arch_jump_bytes)
               : patch->target < image->rows.offset; /* the rows follow the stubs */
}

static bool are_patches_sound(const struct image *image, const struct binary *binary)
{
    const struct patch *patches = IMAGE_ITEMS(image, patches);
    for (uint32_t i = 0; i < image->patches.count; i++)
        if (patches[i].group >= image->ranges.count || !is_patch_sound(image, &patches[i], binary))
            return false;
    return true;
}

static bool are_fixups_sound(const struct image *image)
{
    static const uint8_t widths[] = {[FIXUP_MODULE_DISTANCE] = sizeof(uint32_t),
                                     [FIXUP_MODULE_ADDRESS] = sizeof(uint64_t),
                                     [FIXUP_ARENA_ADDRESS] = sizeof(uint64_t),
                                     [FIXUP_SLOW_PATH] = 2 * sizeof(uint64_t)};
    _Static_assert(COUNT_OF(widths) == 1 << FIXUP_KIND_BITS, "each kind has a width");
    const uint32_t *fixups = IMAGE_ITEMS(image, fixups);
    for (uint32_t i = 0; i < image->fixups.count; i++)
        if (!is_within(fixups[i] >> FIXUP_KIND_BITS, widths[fixups[i] % COUNT_OF(widths)],
                       image->arena.count))
            return false;
    return true;
}

static bool is_unwind_index_sound(const struct image *image, uint32_t index)
{
    uint32_t count = 0;
    if (index % sizeof count || !is_within(index, INDEX_HEADER_BYTES, image->arena.count))
        return false;
    memcpy(&count, (const char *)IMAGE_ITEMS(image, arena) + index + INDEX_COUNT_OFFSET,
           sizeof count);
    return is_within(index + INDEX_HEADER_BYTES, (uint64_t)count * INDEX_ENTRY_BYTES,
                     image->arena.count);
}

static bool are_rows_sound(const struct image *image)
{
    const struct image_part part = image->rows;
    if (!part.count || part.offset % PART_ALIGNMENT ||
        !is_within(part.offset, part.count * sizeof(struct stub_row), image->arena.count))
        return false;
    const struct stub_row *rows =
        (const void *)((const char *)IMAGE_ITEMS(image, arena) + part.offset);
    uint32_t reached = 0;
    for (uint32_t i = 0; i < part.count; i++) {
        const uint32_t offset = rows[i].offset_and_depth >> ROW_DEPTH_BITS;
        if (offset < reached || (rows[i].origin & ~ROW_IS_PROBE) > image->span)
            return false;
        reached = offset;
    }
    return reached <= part.offset;
}

static bool is_arena_sound(const struct image *image)
{
    if (!image->patches.count)
        return !image->arena.count && !image->fixups.count && !image->rows.count;
    return are_rows_sound(image) && are_fixups_sound(image) &&
           is_unwind_index_sound(image, image->unwind_index) &&
           is_unwind_index_sound(image, image->slot_unwind_index);
}

static bool are_exports_sound(const struct image *image, uint32_t hook_count)
{
    const struct image_export *exports = IMAGE_ITEMS(image, exports);
    for (uint32_t i = 0; i < image->exports.count; i++)
        if (exports[i].id >= hook_count || !is_code(image, exports[i].address, 1))
            return false;
    return true;
}

bool image_is_sound(const struct image *image, uint64_t size, const struct binary *binary,
                    uint32_t hook_count, uint32_t *next_id)
{
    return size >= sizeof *image && image->size == size && image->origin == binary->origin &&
           image->span == binary->span && are_parts_in_order(image) &&
           are_segments_the_files(image, binary) && is_catalog_the_files(image, binary, next_id) &&
           are_ranges_sound(image, *next_id) && is_arena_sound(image) &&
           are_patches_sound(image, binary) && are_exports_sound(image, hook_count);
}
