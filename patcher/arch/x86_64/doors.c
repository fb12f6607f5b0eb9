#include "patcher/arch/x86_64/doors.h"

enum {
    SLOT_WINDOW = 256 + LONG_JUMP_BYTES,
};

enum spare {
    SPARE_NO,
    SPARE_YES,
    /* Unwinding out of a stub reports the old address of the instruction. A slot that started
     * there would be taken for it. */
    SPARE_NOT_AS_START,
};

struct instruction *doors_next_short_source(const struct region *region,
                                            const struct instruction *target,
                                            struct instruction *previous)
{
    if (!(target->marks & MARK_SHORT_TARGET))
        return NULL;
    const uint32_t low = target->address - region->start > SHORT_JUMP_REACH
                             ? target->address - SHORT_JUMP_REACH
                             : region->start;
    const struct instruction *end = region->code + region->code_count;
    for (struct instruction *source = previous ? previous + 1 : region_instruction_at(region, low);
         source < end && source->address < target->address + SHORT_JUMP_REACH; source++)
        if (source->traits & TRAIT_SHORT && source->target == target->address &&
            (source->marks & (MARK_REACHED | MARK_MOVED)) == MARK_REACHED)
            return source;
    return NULL;
}

bool doors_is_fallen_into(const struct region *region, const struct instruction *instruction)
{
    return instruction > region->code && instruction[-1].marks & MARK_REACHED &&
           instruction_falls_through(instruction - 1);
}

bool doors_is_door(const struct region *region, const struct instruction *instruction)
{
    return instruction->marks & MARK_MOVED &&
           (instruction->marks & MARK_PINNED ||
            (doors_is_fallen_into(region, instruction) && !(instruction[-1].marks & MARK_MOVED)) ||
            doors_next_short_source(region, instruction, NULL));
}

static bool is_in_slot(const struct module *module, uint32_t address)
{
    return module->slot_bytes && module->slot_bytes[address / 8] >> address % 8 & 1;
}

uint32_t doors_room(const struct module *module, const struct region *region,
                    struct instruction *door, struct instruction **next)
{
    const struct instruction *end = region->code + region->code_count;
    struct instruction *after = door + 1;
    while (after < end && after->address - door->address < ROOM_LIMIT &&
           (after->marks & MARK_PADDING ||
            (after->marks & MARK_MOVED && !doors_is_door(region, after))))
        after++;
    const uint32_t limit =
        after < end ? after->address : region->start + region->size + region->gap;
    uint32_t room = 0;
    while (room < ROOM_LIMIT && door->address + room < limit &&
           !is_in_slot(module, door->address + room))
        room++;
    if (next)
        *next = after < end && door->address + room == limit ? after : NULL;
    return room;
}

struct window {
    uint32_t low;
    uint32_t high;
    uint8_t spare[SLOT_WINDOW];
};

static void set_spare(struct window *window, uint32_t start, uint32_t end, enum spare spare)
{
    for (uint32_t at = start > window->low ? start : window->low; at < end && at < window->high;
         at++)
        window->spare[at - window->low] = (uint8_t)spare;
}

static void find_spare_bytes(struct window *window, const struct region *function,
                             const struct region *region)
{
    const uint32_t end = region->start + region->size;
    uint32_t reserved = 0;
    if (region->trace.is_traced) {
        /* Its own exits have the first claim on its gap. */
        const bool is_waiting = region->owner != function && region->owner->plan.style &&
                                !region->owner->plan.is_planned;
        const uint32_t from = window->low > region->start + LONG_JUMP_BYTES
                                  ? window->low - LONG_JUMP_BYTES
                                  : region->start;
        for (const struct instruction *at =
                 region_instruction_at(region, from < end ? from : end - 1);
             at < region->code + region->code_count && at->address < window->high; at++) {
            if (doors_is_door(region, at))
                reserved =
                    at->address + (at->marks & MARK_HAS_SLOT ? SHORT_JUMP_BYTES : LONG_JUMP_BYTES);
            else if (is_waiting && at->marks & MARK_EXIT)
                reserved = at->address + LONG_JUMP_BYTES;
            if (at->marks & (MARK_MOVED | MARK_PADDING))
                set_spare(window, at->address > reserved ? at->address : reserved,
                          instruction_end(at), SPARE_YES);
            if (at->marks & MARK_MOVED && at->address >= reserved)
                set_spare(window, at->address, at->address + 1, SPARE_NOT_AS_START);
        }
    }
    set_spare(window, end > reserved ? end : reserved, end + region->gap, SPARE_YES);
}

uint32_t doors_find_slot(const struct module *module, struct slot_wish wish)
{
    const uint32_t low = wish.low;
    if (low > wish.high)
        return NO_ADDRESS;
    struct window window = {.low = low, .high = wish.high + LONG_JUMP_BYTES};
    const struct region *end = module->regions.items + module->regions.count;
    const struct region *region = module_region_from(module, low);
    for (region -= region > module->regions.items; region < end && region->start < window.high;
         region++)
        if (region->code)
            find_spare_bytes(&window, wish.function, region);

    /* From the top, which leaves the front of a run of padding to the exit before it. */
    uint32_t run = 0;
    for (uint32_t at = window.high; at-- > low;) {
        run = window.spare[at - low] != SPARE_NO && !is_in_slot(module, at) ? run + 1 : 0;
        if (run >= LONG_JUMP_BYTES && window.spare[at - low] == SPARE_YES &&
            (wish.unwinds_like == NO_ADDRESS || !module_region_at(module, at) ||
             !frames_would_mislead(&module->frames, at, wish.unwinds_like)))
            return at;
    }
    return NO_ADDRESS;
}

static void flip_slot_bytes(struct module *module, uint32_t address)
{
    for (uint32_t at = address; at < address + LONG_JUMP_BYTES; at++)
        module->slot_bytes[at / 8] ^= (uint8_t)(1 << at % 8);
}

void doors_add_slot(struct module *module, struct slot slot)
{
    if (!module->slot_bytes)
        module->slot_bytes = xcalloc(module->binary.span / 8 + 1, 1);
    flip_slot_bytes(module, slot.address);
    ARRAY_PUSH(module->slots, slot);
}

void doors_remove_last_slot(struct module *module)
{
    flip_slot_bytes(module, module->slots.items[--module->slots.count].address);
}
