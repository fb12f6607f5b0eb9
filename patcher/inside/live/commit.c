#include "patcher/inside/live/commit.h"

#include "patcher/inside/live/arch/arch.h"
#include "patcher/inside/live/arena.h"
#include "runtime/inside/system/system.h"

#include <string.h>
#include <sys/mman.h>

/* Code stays executable throughout, so a refusal to change it back cannot strand the program. */
static bool set_writable(const struct image *image, uintptr_t base, bool is_writable)
{
    const struct image_segment *segments = IMAGE_ITEMS(image, segments);
    bool is_done = true;
    for (uint32_t i = 0; i < image->segments.count; i++) {
        const uintptr_t start = (base + segments[i].start) & ~(uintptr_t)(PAGE_BYTES - 1);
        const uintptr_t end = base + segments[i].start + segments[i].size;
        const uint32_t extra = is_writable ? PROT_READ | PROT_WRITE : 0;
        if (!is_writable)
            arch_publish_code(start, end - start);
        is_done &=
            SYSTEM_CALL(SYS_mprotect, start, end - start, segments[i].protection | extra) == 0;
    }
    return is_done;
}

/* Where nearly every page will be patched, copying them in one call saves two faults for each. */
static void copy_dense_segments(const struct image *image, uintptr_t base)
{
    const struct image_segment *segments = IMAGE_ITEMS(image, segments);
    const struct code_range *ranges = IMAGE_ITEMS(image, ranges);
    for (uint32_t i = 0; i < image->segments.count; i++) {
        uint32_t covered = 0;
        for (uint32_t j = 0; j < image->ranges.count; j++)
            covered += ranges[j].start - segments[i].start < segments[i].size ? ranges[j].size : 0;
        const uintptr_t start = (base + segments[i].start) & ~(uintptr_t)(PAGE_BYTES - 1);
        if (covered > segments[i].size / 4 * 3)
            SYSTEM_CALL(SYS_madvise, start, segments[i].size, MADV_POPULATE_WRITE);
    }
}

/* A debugger's breakpoint or another patcher may have got there first. */
static void find_changed_groups(const struct image *image, uintptr_t base, uint8_t *is_changed)
{
    memset(is_changed, false, image->ranges.count);
    const struct code_range *ranges = IMAGE_ITEMS(image, ranges);
    const struct range_check *checks = IMAGE_ITEMS(image, checks);
    for (uint32_t i = 0; i < image->ranges.count; i++)
        if (image_hash((const uint8_t *)(base + ranges[i].start), ranges[i].size) != checks[i].hash)
            is_changed[checks[i].group] = true;
}

static void note_faults(const struct image *image, struct catalog *catalog,
                        const uint8_t *is_changed, enum commit_fault fault)
{
    const struct code_range *ranges = IMAGE_ITEMS(image, ranges);
    const struct range_check *checks = IMAGE_ITEMS(image, checks);
    for (uint32_t i = 0; i < image->ranges.count; i++) {
        const uint32_t index = ranges[i].function - catalog->first_id;
        if (index < catalog->entry_count && (fault || is_changed[checks[i].group]))
            catalog->entries[index].commit_fault = (uint8_t)(fault ? fault : COMMIT_CODE_DIFFERS);
    }
}

uint32_t commit_undo_size(const struct image *image)
{
    const struct patch *patches = IMAGE_ITEMS(image, patches);
    uint32_t size = image->ranges.count;
    for (uint32_t i = 0; i < image->patches.count; i++)
        size += patches[i].length;
    return size;
}

static void write_patches(const struct image *image, uintptr_t base,
                          const struct commitment *commitment)
{
    const struct patch *patch = IMAGE_ITEMS(image, patches);
    uint8_t *original = commitment->undo + image->ranges.count;
    for (const struct patch *end = patch + image->patches.count; patch < end; patch++) {
        if (commitment->undo[patch->group])
            continue;
        for (uint32_t i = 0; i < patch->length; i++)
            *original++ = ((const volatile uint8_t *)(base + patch->address))[i];
        if (patch->kind == PATCH_SEMAPHORE)
            ++*(uint16_t *)(base + patch->address);
        else
            arch_write_patch(patch, base, commitment->arena);
    }
}

enum commit_fault commit_image(const struct image *image, uintptr_t base, uintptr_t slow_path,
                               struct catalog *catalog, struct commitment *commitment)
{
    if (!image->patches.count)
        return COMMIT_DONE;
    enum commit_fault fault =
        commitment->arena ? COMMIT_DONE : arena_load(image, base, slow_path, &commitment->arena);
    if (!fault) {
        if (set_writable(image, base, true)) {
            copy_dense_segments(image, base);
            find_changed_groups(image, base, commitment->undo);
            write_patches(image, base, commitment);
        } else {
            fault = COMMIT_FORBIDDEN;
        }
        set_writable(image, base, false);
    }
    if (catalog)
        note_faults(image, catalog, commitment->undo, fault);
    return fault;
}

enum commit_fault commit_withdraw(const struct image *image, uintptr_t base,
                                  const struct commitment *commitment)
{
    if (!image->patches.count)
        return COMMIT_DONE;
    const bool is_writable = set_writable(image, base, true);
    const struct patch *patch = IMAGE_ITEMS(image, patches);
    const uint8_t *original = commitment->undo + image->ranges.count;
    for (const struct patch *end = patch + image->patches.count; is_writable && patch < end;
         patch++) {
        volatile uint8_t *code = (uint8_t *)(base + patch->address);
        if (commitment->undo[patch->group])
            continue;
        if (patch->kind == PATCH_SEMAPHORE)
            --*(volatile uint16_t *)(volatile void *)code;
        for (uint32_t i = 0; i < patch->length; i++)
            code[i] = *original++;
    }
    set_writable(image, base, false);
    return is_writable ? COMMIT_DONE : COMMIT_FORBIDDEN;
}
