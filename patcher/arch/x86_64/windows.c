/* Chooses which instructions of a function move into stubs, so that every probe site has room for
 * a jump. See doors.h for the terms. */
#include "patcher/arch/arch.h"

#include "patcher/arch/x86_64/doors.h"

enum means {
    MAY_MOVE_CALL = 1,
    MAY_USE_SLOT = 2,
    MAY_MOVE_BRANCHES = 4,
    MAY_MAKE_SLOT = 8,
    MAY_BORROW = 16,
    MAY_MISLEAD = 32,
};

/* From the cheapest at run time. Each tactic may also use the ones before it. */
static const uint32_t tactics[] = {
    0,                 /* five bytes of plain instructions and dead padding */
    MAY_MOVE_CALL,     /* a window that ends in a call */
    MAY_USE_SLOT,      /* a short jump to five spare bytes nearby */
    MAY_MOVE_BRANCHES, /* move the short jumps that lead into the window as well */
    MAY_MAKE_SLOT,     /* move a longer run nearby, only to free five bytes */
    MAY_BORROW,        /* the same, in a neighbouring function */
    MAY_MISLEAD,       /* a slot that gdb and perf, which go by the file, cannot unwind from */
};

enum {
    /* Every site gets these before any site takes a slot, which could be in another's way. */
    SLOTLESS_TACTICS = 2,
    STEP_LIMIT = 400,
    SLOT_RUN_BYTES = 24,
    JOIN_BYTES = 128,
};

struct change {
    struct instruction *instruction;
    uint16_t marks;
};

struct search {
    struct module *module;
    struct region *function;
    ARRAY_OF(struct change) changes;
    uint32_t means;
    uint32_t steps_left;
};

struct checkpoint {
    uint32_t changes;
    uint32_t slots;
};

static bool move(struct search *search, struct region *region, struct instruction *instruction);

static struct checkpoint checkpoint(const struct search *search)
{
    return (struct checkpoint){search->changes.count, search->module->slots.count};
}

static bool roll_back(struct search *search, struct checkpoint to)
{
    while (search->changes.count > to.changes) {
        const struct change *change = &search->changes.items[--search->changes.count];
        change->instruction->marks = change->marks;
    }
    while (search->module->slots.count > to.slots)
        doors_remove_last_slot(search->module);
    return false;
}

static void add_mark(struct search *search, struct instruction *instruction, uint16_t mark)
{
    ARRAY_PUSH(search->changes, (struct change){instruction, instruction->marks});
    instruction->marks |= mark;
}

static bool is_movable(const struct instruction *instruction, uint32_t means)
{
    return instruction->marks & MARK_REACHED && !(instruction->traits & TRAIT_IMMOVABLE) &&
           (means & MAY_MOVE_CALL || !instruction_is_call(instruction));
}

static bool move_short_sources(struct search *search, struct region *region,
                               const struct instruction *target)
{
    struct instruction *source = NULL;
    while ((source = doors_next_short_source(region, target, source)) != NULL)
        if (!(search->means & MAY_MOVE_BRANCHES) || !move(search, region, source))
            return false;
    return true;
}

/* Moves whatever leads to the door, so that it is one no longer. */
static bool dissolve(struct search *search, struct region *region, struct instruction *door)
{
    if (door->marks & MARK_PINNED)
        return false;
    const struct checkpoint start = checkpoint(search);
    return ((!doors_is_fallen_into(region, door) || move(search, region, door - 1)) &&
            move_short_sources(search, region, door)) ||
           roll_back(search, start);
}

/* Moves what follows the door until its room is `wanted` or cannot grow, and returns the room. */
static uint32_t extend(struct search *search, struct region *region, struct instruction *door,
                       uint32_t wanted)
{
    for (;;) {
        struct instruction *next = NULL;
        const uint32_t room = doors_room(search->module, region, door, &next);
        if (room >= wanted || !next || next->marks & MARK_PINNED ||
            !is_movable(next, search->means))
            return room;
        const struct checkpoint start = checkpoint(search);
        add_mark(search, next, MARK_MOVED);
        if (!move_short_sources(search, region, next) || doors_is_door(region, next)) {
            roll_back(search, start);
            return room;
        }
    }
}

/* Moves a run from `first` on until five of its bytes are spare. */
static uint32_t free_slot_from(struct search *search, struct region *region,
                               struct instruction *first, struct slot_wish wish)
{
    const struct checkpoint start = checkpoint(search);
    const struct instruction *end = region->code + region->code_count;
    const uint32_t high = wish.high;
    if (first->address > wish.low + LONG_JUMP_BYTES)
        wish.low = first->address - LONG_JUMP_BYTES;
    for (struct instruction *at = first; at < end && at->address < first->address + SLOT_RUN_BYTES;
         at++) {
        if (at->marks & MARK_MOVED || !is_movable(at, 0))
            break;
        add_mark(search, at, MARK_MOVED);
        if (at != first && doors_is_door(region, at))
            break;
        if (doors_is_door(region, first) &&
            doors_room(search->module, region, first, NULL) < LONG_JUMP_BYTES)
            continue;
        wish.high = instruction_end(at) < high ? instruction_end(at) : high;
        const uint32_t slot = doors_find_slot(search->module, wish);
        if (slot != NO_ADDRESS)
            return slot;
    }
    roll_back(search, start);
    return NO_ADDRESS;
}

static uint32_t make_slot(struct search *search, struct slot_wish wish, bool only_lengthen)
{
    const struct region *end = search->module->regions.items + search->module->regions.count;
    for (struct region *region = module_region_from(search->module, wish.low);
         region < end && region->start <= wish.high; region++) {
        if (!region->trace.is_traced ||
            (region->owner != search->function && !(search->means & MAY_BORROW)))
            continue;
        const uint32_t from =
            wish.low > region->start + SLOT_RUN_BYTES ? wish.low - SLOT_RUN_BYTES : region->start;
        for (struct instruction *first = region_instruction_at(region, from);
             first < region->code + region->code_count && first->address <= wish.high; first++) {
            if (only_lengthen && (first == region->code || !(first[-1].marks & MARK_MOVED)))
                continue;
            const uint32_t slot = free_slot_from(search, region, first, wish);
            if (slot != NO_ADDRESS)
                return slot;
        }
    }
    return NO_ADDRESS;
}

static bool take_slot(struct search *search, struct instruction *door)
{
    const uint32_t from = door->address + SHORT_JUMP_BYTES;
    const struct slot_wish wish = {.function = search->function,
                                   .low = from > -INT8_MIN ? from - (uint32_t)-INT8_MIN : 0,
                                   .high = from + INT8_MAX,
                                   .unwinds_like =
                                       search->means & MAY_MISLEAD ? NO_ADDRESS : door->address};
    add_mark(search, door, MARK_HAS_SLOT);
    uint32_t slot = doors_find_slot(search->module, wish);
    /* Lengthening a window adds no jump to the program's path, and a new one adds two. */
    if (slot == NO_ADDRESS && search->means & MAY_MAKE_SLOT)
        slot = make_slot(search, wish, true);
    if (slot == NO_ADDRESS && search->means & MAY_MAKE_SLOT)
        slot = make_slot(search, wish, false);
    if (slot != NO_ADDRESS)
        doors_add_slot(search->module, (struct slot){.address = slot, .door = door->address});
    return slot != NO_ADDRESS;
}

static bool make_room(struct search *search, struct region *region, struct instruction *door)
{
    if (!doors_is_door(region, door) ||
        doors_room(search->module, region, door, NULL) >= LONG_JUMP_BYTES ||
        dissolve(search, region, door))
        return true;
    const struct checkpoint start = checkpoint(search);
    if (extend(search, region, door, LONG_JUMP_BYTES) >= LONG_JUMP_BYTES)
        return true;
    roll_back(search, start);
    return search->means & MAY_USE_SLOT &&
           extend(search, region, door, SHORT_JUMP_BYTES) >= SHORT_JUMP_BYTES &&
           take_slot(search, door);
}

static bool move(struct search *search, struct region *region, struct instruction *instruction)
{
    if (instruction->marks & MARK_MOVED)
        return true;
    if (!is_movable(instruction, search->means) || search->steps_left == 0)
        return false;
    search->steps_left--;
    const struct checkpoint start = checkpoint(search);
    add_mark(search, instruction, MARK_MOVED);
    return make_room(search, region, instruction) || roll_back(search, start);
}

static bool move_site(struct search *search, struct region *region, struct instruction *site,
                      uint32_t tactic_count)
{
    search->means = 0;
    for (uint32_t tactic = 0; tactic < tactic_count; tactic++) {
        search->means |= tactics[tactic];
        search->steps_left = STEP_LIMIT;
        if (move(search, region, site))
            return true;
    }
    return false;
}

/* A 32-bit jump is aimed at its stub where it stands. */
static bool must_move(const struct instruction *site)
{
    return !instruction_is_direct_jump(site) || site->traits & (TRAIT_SHORT | TRAIT_IMMOVABLE);
}

static enum refusal move_sites(struct search *search, bool at_entry, bool at_exits,
                               uint32_t tactic_count)
{
    struct region *function = search->function;
    const uint16_t site_marks = (at_entry ? MARK_LOOPS : 0) | (at_exits ? MARK_EXIT : 0);
    enum refusal refusal = REFUSAL_NONE;
    if (at_entry && !move_site(search, function, region_entry(function), tactic_count))
        refusal = REFUSAL_NO_ROOM_AT_ENTRY;
    EACH_PART (part, function) {
        EACH_INSTRUCTION (site, part) {
            if (site->marks & site_marks && must_move(site) &&
                !move_site(search, part, site, tactic_count) && !refusal)
                refusal =
                    site->marks & MARK_LOOPS ? REFUSAL_NO_ROOM_AT_ENTRY : REFUSAL_NO_ROOM_AT_EXIT;
        }
    }
    return refusal;
}

bool arch_make_room_at(struct module *module, struct region *region, struct instruction *site)
{
    struct search search = {.module = module, .function = region->owner};
    const bool is_moved = move_site(&search, region, site, COUNT_OF(tactics));
    free(search.changes.items);
    return is_moved;
}

void arch_join_stubs(struct region *function)
{
    const struct instruction *last_exit = NULL;
    EACH_INSTRUCTION (at, function) {
        /* A signal handler may know a labelled instruction by its address. */
        if (at->marks & MARK_LABEL && at != function->code)
            return;
        if (at->marks & MARK_EXIT && at->marks & MARK_MOVED &&
            at->address - function->start <= JOIN_BYTES)
            last_exit = at;
    }
    for (struct instruction *at = function->code; last_exit && at < last_exit; at++) {
        if (!is_movable(at, 0) || at->marks & MARK_MOVED)
            continue;
        at->marks |= MARK_MOVED;
        if (doors_is_door(function, at))
            at->marks &= (uint16_t)~MARK_MOVED;
    }
}

enum refusal arch_make_room(struct module *module, struct region *function, bool at_entry,
                            bool at_exits)
{
    struct search search = {.module = module, .function = function};
    const struct checkpoint start = checkpoint(&search);
    enum refusal refusal = move_sites(&search, at_entry, at_exits, SLOTLESS_TACTICS);
    if (refusal)
        refusal = move_sites(&search, at_entry, at_exits, COUNT_OF(tactics));
    if (refusal)
        roll_back(&search, start);
    free(search.changes.items);
    return refusal && function->trace.has_unknown_targets ? REFUSAL_UNKNOWN_TARGETS : refusal;
}
