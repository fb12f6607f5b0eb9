#include "patcher/live/arena.h"

#include "runtime/system/system.h"

#include <string.h>
#include <sys/mman.h>

static const uintptr_t reach = (uintptr_t)INT32_MAX - PAGE_BYTES;
static const uintptr_t lowest_address = 1 << 20;
static const uintptr_t huge_page = 2 << 20;
static const uintptr_t search_step = 1 << 20;
static const uintptr_t low_memory_end = (uintptr_t)1 << 32;

static struct lane_front empty_lane;

static bool is_in_reach(const struct image *image, uintptr_t base, uintptr_t arena, size_t size)
{
    const uintptr_t low = arena < base ? arena : base;
    const uintptr_t high = arena < base ? base + image->span : arena + size;
    return !base || high - low <= reach;
}

/* Kernels before 4.17 take the address as a hint, so the result is checked in any case. */
static uint8_t *try_map(const struct image *image, uintptr_t base, uintptr_t address, size_t size)
{
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED_NOREPLACE : 0);
    const int64_t mapped =
        SYSTEM_CALL(SYS_mmap, address, size, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (mapped < 0)
        return NULL;
    if (is_in_reach(image, base, (uintptr_t)mapped, size))
        return (uint8_t *)mapped;
    system_unmap((void *)mapped, size);
    return NULL;
}

static uint8_t *map_in_reach(const struct image *image, uintptr_t base, size_t size)
{
    uint8_t *arena = try_map(image, base, 0, size);
    /* Below the module, because the heap grows up from a program and the stack is above a library.
     */
    for (uintptr_t distance = size; !arena && distance + lowest_address <= base &&
                                    is_in_reach(image, base, base - distance, size);
         distance += search_step)
        arena = try_map(image, base, base - distance, size);
    /* A fixed program may have too little below it. Then leave its heap all the room there is. */
    if (base < low_memory_end) {
        uintptr_t address = (base + reach - size) & ~(search_step - 1);
        for (; !arena && address > base + image->span; address -= search_step)
            arena = try_map(image, base, address, size);
    }
    return arena;
}

static void add_at(uint8_t *field, size_t size, uint64_t addend)
{
    uint64_t value = 0;
    __builtin_memcpy(&value, field, size);
    value += addend;
    __builtin_memcpy(field, &value, size);
}

static void apply_fixups(const struct image *image, uintptr_t base, uintptr_t slow_path,
                         uint8_t *arena)
{
    const uint64_t addends[] = {[FIXUP_MODULE_DISTANCE] = base - (uintptr_t)arena,
                                [FIXUP_MODULE_ADDRESS] = base,
                                [FIXUP_ARENA_ADDRESS] = (uintptr_t)arena,
                                [FIXUP_SLOW_PATH] = slow_path};
    const uint32_t *fixups = IMAGE_ITEMS(image, fixups);
    for (uint32_t i = 0; i < image->fixups.count; i++) {
        uint8_t *field = arena + (fixups[i] >> FIXUP_KIND_BITS);
        const uint32_t kind = fixups[i] & ((1U << FIXUP_KIND_BITS) - 1);
        if (kind == FIXUP_MODULE_DISTANCE)
            add_at(field, sizeof(uint32_t), addends[kind]);
        else
            add_at(field, sizeof(uint64_t), addends[kind]);
        if (kind == FIXUP_SLOW_PATH)
            add_at(field + sizeof(uint64_t), sizeof(uint64_t), (uintptr_t)&empty_lane);
    }
}

enum commit_fault arena_load(const struct image *image, uintptr_t base, uintptr_t slow_path,
                             uint8_t **arena)
{
    /* The stubs of a large program are all over the TLB, unless they are in huge pages. */
    const bool is_large = image->arena.count >= huge_page;
    const size_t size = round_up(image->arena.count, is_large ? huge_page : PAGE_BYTES);
    uint8_t *memory = map_in_reach(image, base, is_large ? size + huge_page : size);
    if (!memory)
        return COMMIT_NO_ROOM;
    if (is_large) {
        const size_t slack = round_up((uintptr_t)memory, huge_page) - (uintptr_t)memory;
        system_unmap(memory, slack);
        memory += slack;
        system_unmap(memory + size, huge_page - slack);
        SYSTEM_CALL(SYS_madvise, memory, size, MADV_HUGEPAGE);
    }
    SYSTEM_CALL(SYS_madvise, memory, size, MADV_POPULATE_WRITE);
    memcpy(memory, IMAGE_ITEMS(image, arena), image->arena.count);
    apply_fixups(image, base, slow_path, memory);
    if (SYSTEM_CALL(SYS_mprotect, memory, size, PROT_READ | PROT_EXEC) < 0) {
        system_unmap(memory, size);
        return COMMIT_FORBIDDEN;
    }
    *arena = memory;
    return COMMIT_DONE;
}
