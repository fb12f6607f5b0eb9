#include "patcher/inside/live/arena.h"

#include "patcher/inside/live/arch/arch.h"
#include "runtime/inside/system/system.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>

static const uintptr_t lowest_address = 1 << 20;
static const uintptr_t stack_guard = 1 << 20;

static struct lane_front empty_lane;
static uintptr_t first_stack;

/* The addresses that are still to be searched, from one end. */
struct search {
    uintptr_t low;
    uintptr_t high;
    bool goes_down;
};

void arena_spare_stack(uintptr_t address)
{
    first_stack = address;
}

static uintptr_t page_of(uintptr_t address)
{
    return address & ~(uintptr_t)(PAGE_BYTES - 1);
}

static uintptr_t next_address(const struct search *search, size_t size)
{
    return search->goes_down ? search->high - size : search->low;
}

/* Kernels before 4.17 take the address as a hint. */
static uint8_t *map_at(uintptr_t address, size_t size, int protection)
{
    const int64_t mapped = SYSTEM_CALL(SYS_mmap, address, size, protection,
                                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    if (mapped >= 0 && (uintptr_t)mapped != address)
        system_unmap((void *)mapped, size);
    return (uintptr_t)mapped == address ? (uint8_t *)address : NULL;
}

static bool is_all_free(uintptr_t address, size_t size)
{
    const uint8_t *trial = map_at(address, size, PROT_NONE);
    if (trial)
        system_unmap(trial, size);
    return trial != NULL;
}

/* This call does nothing but look for a gap, and needs neither /proc nor a descriptor. */
static bool is_all_mapped(uintptr_t address, size_t size)
{
    return SYSTEM_CALL(SYS_msync, address, size, MS_ASYNC) == 0;
}

/* Passes over the longest run, of at most `limit` bytes, that the test holds for. Returns its size.
 */
static size_t pass_over(struct search *search, size_t limit, bool (*holds)(uintptr_t, size_t))
{
    size_t passed = 0;
    for (size_t step = PAGE_BYTES, grows = true; step >= PAGE_BYTES;) {
        const bool is_passed = step <= limit - passed && holds(next_address(search, step), step);
        if (is_passed) {
            search->high -= search->goes_down ? step : 0;
            search->low += search->goes_down ? 0 : step;
            passed += step;
        }
        grows = grows && is_passed;
        step = grows ? 2 * step : step / 2;
    }
    return passed;
}

/* Takes the first gap that is large enough. */
static uint8_t *map_in(struct search search, size_t size)
{
    while (search.low + size <= search.high) {
        uint8_t *arena = map_at(next_address(&search, size), size, PROT_READ | PROT_WRITE);
        if (arena)
            return arena;
        const size_t gap = pass_over(&search, size, is_all_free);
        /* Then it is not room that is lacking, but memory or leave to map it. */
        if (gap == size || gap + pass_over(&search, search.high - search.low, is_all_mapped) == 0)
            break;
    }
    return NULL;
}

/* The heap grows up from a program and the stack down to the libraries, so each is left all the
 * room there is. */
static struct search search_above(uintptr_t start, uintptr_t end)
{
    struct rlimit limit = {0};
    SYSTEM_CALL(SYS_getrlimit, RLIMIT_STACK, &limit);
    const bool has_floor = first_stack > start && limit.rlim_cur < first_stack - stack_guard;
    const uintptr_t floor = has_floor ? page_of(first_stack - stack_guard - limit.rlim_cur)
                                      : arch_address_space.end - PAGE_BYTES;
    const uintptr_t heap_end = (uintptr_t)SYSTEM_CALL(SYS_brk, 0);
    return (struct search){start, end < floor ? end : floor, heap_end >= start && heap_end < end};
}

static uint8_t *map_in_reach(const struct image *image, uintptr_t base, size_t size)
{
    const uintptr_t reach = arch_address_space.jump_reach - 2 * (uintptr_t)PAGE_BYTES;
    const uintptr_t module_end = round_up(base + image->span, PAGE_BYTES);
    const uintptr_t low = module_end > lowest_address + reach ? module_end - reach : lowest_address;
    const uintptr_t high = page_of(base) + reach;
    uint8_t *arena = system_map(size);
    if (!arena || !base || ((uintptr_t)arena >= low && (uintptr_t)arena + size <= high))
        return arena;
    system_unmap(arena, size);
    arena = map_in((struct search){low, page_of(base), .goes_down = true}, size);
    return arena ? arena : map_in(search_above(module_end, high), size);
}

static void add_at(uint8_t *field, uint64_t addend)
{
    uint64_t value = 0;
    __builtin_memcpy(&value, field, sizeof value);
    value += addend;
    __builtin_memcpy(field, &value, sizeof value);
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
            arch_add_distance(field, field < arena + image->rows.offset, addends[kind]);
        else
            add_at(field, addends[kind]);
        if (kind == FIXUP_SLOW_PATH)
            add_at(field + sizeof(uint64_t), (uintptr_t)&empty_lane);
    }
}

enum commit_fault arena_load(const struct image *image, uintptr_t base, uintptr_t slow_path,
                             uint8_t **arena)
{
    const uintptr_t huge_page = arch_address_space.huge_page;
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
    arch_publish_code((uintptr_t)memory, image->rows.offset);
    if (SYSTEM_CALL(SYS_mprotect, memory, size, PROT_READ | PROT_EXEC) < 0) {
        system_unmap(memory, size);
        return COMMIT_FORBIDDEN;
    }
    *arena = memory;
    return COMMIT_DONE;
}
