#include "patcher/plan/bounds.h"

#include "patcher/arch/arch.h"

enum {
    /* A wider range is a whole body of code, which programs test return addresses against. */
    WIDEST_RANGE = 4096,
};

struct bound {
    uint32_t address;
    const struct instruction *taker;
};

typedef ARRAY_OF(struct bound) bound_array;

static bool is_instruction(const struct region *region, uint32_t address)
{
    return region_instruction_at(region, address)->address == address;
}

static bool starts_region(const struct module *module, uint32_t address)
{
    const struct region *region = module_region_at(module, address);
    return region && region->start == address;
}

/* The traced function that both lie in, unless they are merely two functions' addresses. */
static struct region *function_around(const struct module *module, uint32_t low, uint32_t high)
{
    const struct region *region = module_region_at(module, low);
    if (!region || !region->trace.is_traced || high <= low || high > region->start + region->size ||
        (low == region->start && starts_region(module, high)))
        return NULL;
    const bool are_labels = is_instruction(region, low) &&
                            (!region_holds(region, high) || is_instruction(region, high));
    return are_labels ? region->owner : NULL;
}

static void keep_in_place(struct module *module, uint32_t low, uint32_t high)
{
    const struct region *end = module->regions.items + module->regions.count;
    for (struct region *region = module_region_from(module, low);
         region < end && region->start < high; region++) {
        if (region->start + region->size < high)
            region->gap = 0;
        if (!region->trace.is_traced)
            continue;
        EACH_INSTRUCTION (instruction, region) {
            if (instruction->address < low || instruction->address >= high)
                continue;
            instruction->traits |= TRAIT_IMMOVABLE;
            instruction->marks |= MARK_PINNED;
            if (instruction == region_entry(region->owner) && !region->plan.refusal)
                region->plan.refusal = REFUSAL_KNOWN_BY_ADDRESS;
        }
    }
}

/* Pointers to functions are compared for equality. Only a bound is compared for order. */
static void protect_range(struct module *module, const struct region *taker, struct bound low,
                          struct bound high)
{
    if (function_around(module, low.address, high.address) ||
        (high.address - low.address <= WIDEST_RANGE &&
         arch_is_compared_for_order(module, taker, low.taker) &&
         arch_is_compared_for_order(module, taker, high.taker)))
        keep_in_place(module, low.address, high.address);
}

/* A function takes its own labels to jump to them. A fragment without an owner may be anyone's. */
static bool is_foreign(const struct region *taker, const struct region *target)
{
    return !target || (taker != target && (taker->owner ? taker->owner != target->owner
                                                        : taker->kind != REGION_FRAGMENT));
}

static void protect_from_code(struct module *module, const struct region *taker,
                              bound_array *bounds)
{
    bounds->count = 0;
    EACH_INSTRUCTION (instruction, taker) {
        const uint32_t address = instruction->target;
        if (!(instruction->traits & TRAIT_TAKES_ADDRESS) || address == NO_ADDRESS ||
            (!binary_code_section(&module->binary, address) &&
             !binary_code_section(&module->binary, address - 1)))
            continue;
        struct region *target = module_region_at(module, address);
        if (!is_foreign(taker, target))
            continue;
        ARRAY_PUSH(*bounds, (struct bound){address, instruction});
        /* In a fixed binary, one constant alone is too often a mere number. */
        if (target && target->trace.is_traced && address != target->start &&
            instruction->traits & TRAIT_PC_RELATIVE && is_instruction(target, address))
            region_instruction_at(target, address)->traits |= TRAIT_IMMOVABLE;
    }
    if (bounds->count < 2)
        return;
    ARRAY_SORT_BY(*bounds, address);
    for (uint32_t i = 1; i < bounds->count; i++)
        protect_range(module, taker, bounds->items[i - 1], bounds->items[i]);
}

/* Of those, only the sequence itself has to stay. */
static bool starts_critical_section(const struct relocations *relocations, uint32_t address)
{
    ARRAY_EACH (section, relocations->critical_sections)
        if (section->start == address)
            return true;
    return false;
}

/* Code that is not run into is pointed at as a case of some switch. */
static bool starts_block(const struct module *module, uint32_t low, uint32_t high)
{
    const struct region *region = module_region_at(module, low);
    return region_holds(region, high) &&
           !instruction_falls_through(region_instruction_at(region, high - 1));
}

/* Two pointers in a row into one function, which has no jump that could use them. */
static void protect_from_data(struct module *module)
{
    const struct relocations *relocations = module_relocations(module);
    const uint32_t *pointers = relocations->code_pointers.items;
    const struct region *has_tables = NULL;
    for (uint32_t i = 1; i < relocations->code_pointers.count; i++) {
        struct region *function = function_around(module, pointers[i - 1], pointers[i]);
        if (!function || function == has_tables ||
            starts_block(module, pointers[i - 1], pointers[i]) ||
            starts_critical_section(relocations, pointers[i - 1]))
            continue;
        if (region_has_indirect_jump(function))
            has_tables = function;
        else
            keep_in_place(module, pointers[i - 1], pointers[i]);
    }
}

void bounds_protect(struct module *module)
{
    bound_array bounds = {0};
    ARRAY_EACH (region, module->regions)
        protect_from_code(module, region, &bounds);
    free(bounds.items);
    protect_from_data(module);
}
