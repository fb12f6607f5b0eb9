#include "patcher/live/commit.h"

#include "patcher/live/arena.h"
#include "runtime/system/system.h"

#include <sys/mman.h>

enum {
    OPCODE_CALL = 0xe8,
    OPCODE_JUMP = 0xe9,
    OPCODE_SHORT_JUMP = 0xeb,
    PREFIX_IGNORED = 0x2e,
};

/* Code stays executable throughout, so a refusal to change it back cannot strand the program. */
static bool set_writable(const struct image *image, uintptr_t base, bool is_writable)
{
    const struct image_segment *segments = IMAGE_ITEMS(image, segments);
    bool is_done = true;
    for (uint32_t i = 0; i < image->segments.count; i++) {
        const uintptr_t start = (base + segments[i].start) & ~(uintptr_t)(PAGE_BYTES - 1);
        const uintptr_t end = base + segments[i].start + segments[i].size;
        const uint32_t extra = is_writable ? PROT_READ | PROT_WRITE : 0;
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
static void find_changed_groups(const struct image *image, uintptr_t base, bool *is_changed)
{
    const struct code_range *ranges = IMAGE_ITEMS(image, ranges);
    const struct range_check *checks = IMAGE_ITEMS(image, checks);
    for (uint32_t i = 0; i < image->ranges.count; i++)
        if (image_hash((const uint8_t *)(base + ranges[i].start), ranges[i].size) != checks[i].hash)
            is_changed[checks[i].group] = true;
}

static void write_patch(const struct patch *patch, uintptr_t base, const uint8_t *arena)
{
    uint8_t *code = (uint8_t *)(base + patch->address);
    uint8_t *end = code + patch->length;
    if (patch->kind == PATCH_SEMAPHORE) {
        ++*(uint16_t *)(void *)code;
        return;
    }
    if (patch->kind == PATCH_SHORT_JUMP) {
        code[0] = OPCODE_SHORT_JUMP;
        code[1] = (uint8_t)(patch->target - patch->address - patch->length);
        return;
    }
    const uint32_t displacement = (uint32_t)((uintptr_t)arena + patch->target - (uintptr_t)end);
    __builtin_memcpy(end - sizeof displacement, &displacement, sizeof displacement);
    if (patch->kind == PATCH_RETARGET)
        return;
    while (end - code > 5)
        *code++ = PREFIX_IGNORED;
    *code = patch->kind == PATCH_CALL ? OPCODE_CALL : OPCODE_JUMP;
}

static void note_faults(const struct image *image, struct catalog *catalog, const bool *is_changed,
                        enum commit_fault fault)
{
    const struct code_range *ranges = IMAGE_ITEMS(image, ranges);
    const struct range_check *checks = IMAGE_ITEMS(image, checks);
    for (uint32_t i = 0; i < image->ranges.count; i++) {
        const uint32_t index = ranges[i].function - catalog->first_id;
        if (index < catalog->entry_count && (fault || is_changed[checks[i].group]))
            catalog->entries[index].commit_fault = (uint8_t)(fault ? fault : COMMIT_CODE_DIFFERS);
    }
}

enum commit_fault commit_image(const struct image *image, uintptr_t base, uintptr_t slow_path,
                               struct catalog *catalog, uint8_t **arena)
{
    if (!image->patches.count)
        return COMMIT_DONE;
    bool *is_changed = system_map(image->ranges.count);
    enum commit_fault fault = is_changed ? COMMIT_DONE : COMMIT_NO_ROOM;
    if (!fault && !*arena)
        fault = arena_load(image, base, slow_path, arena);
    if (!fault) {
        if (set_writable(image, base, true)) {
            copy_dense_segments(image, base);
            find_changed_groups(image, base, is_changed);
            const struct patch *patches = IMAGE_ITEMS(image, patches);
            for (uint32_t i = 0; i < image->patches.count; i++)
                if (!is_changed[patches[i].group])
                    write_patch(&patches[i], base, *arena);
        } else {
            fault = COMMIT_FORBIDDEN;
        }
        set_writable(image, base, false);
    }
    note_faults(image, catalog, is_changed, fault);
    if (is_changed)
        system_unmap(is_changed, image->ranges.count);
    return fault;
}
