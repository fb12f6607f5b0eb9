/* Finds where a function's jump tables lead.
 *
 * Rather than follow data flow, every address that the function takes is tried as a table, for as
 * long as its entries land on instructions. That can only find too many targets, which costs room
 * and not safety. Tables of absolute addresses are found with the other pointers in data. */
#include "patcher/arch/arch.h"

#include "patcher/code/regions.h"

enum {
    LOOK_BACK = 12,
    /* Pairing every table with every label is quadratic. Real dispatch code has one or two. */
    LABEL_BASE_LIMIT = 8,
};

static bool is_in_function(const struct module *module, const struct region *function,
                           uint32_t address)
{
    const struct region *region = module_region_at(module, address);
    return region &&
           (region->owner == function || (!region->owner && region->kind == REGION_FRAGMENT));
}

/* Compilers send impossible cases to the very end of the function. */
static bool is_function_end(const struct region *function, uint32_t address)
{
    for (const struct region *part = function; part; part = part->next_part)
        if (address == part->start + part->size)
            return true;
    return false;
}

static bool is_instruction(struct module *module, uint32_t address)
{
    struct region *region = module_region_at(module, address);
    if (!region)
        return false;
    arch_decode_region(0, module, region);
    return region_instruction_at(region, address)->address == address;
}

static void mark_as_data(struct module *module, uint32_t address)
{
    const struct region *region = module_region_at(module, address);
    if (region && region->code)
        region_instruction_at(region, address)->marks |= MARK_DATA;
}

/* Reads 32-bit offsets from `base`. Returns how many different places in the function they hit. */
static uint32_t read_offsets(struct module *module, const struct region *function, uint32_t table,
                             uint32_t base, address_array *targets)
{
    uint32_t hits = 0;
    uint32_t previous = NO_ADDRESS;
    uint32_t offset = 0;
    for (uint32_t at = table; binary_read(&module->binary, at, &offset, sizeof offset); at += 4) {
        const uint32_t target = base + offset;
        if (is_function_end(function, target))
            continue;
        if (target == table || !is_instruction(module, target))
            break;
        ARRAY_PUSH(*targets, target);
        if (is_in_function(module, function, target) && target != previous) {
            hits++;
            previous = target;
            mark_as_data(module, at);
        }
    }
    return hits;
}

/* The entries of a table of whole addresses are pinned as pointers. Those that lead to a fragment
 * without an owner are targets too, so that it gets one. */
static void read_addresses(struct module *module, const struct region *function, uint32_t table,
                           address_array *targets)
{
    uint64_t entry = 0;
    for (uint32_t at = table; binary_read(&module->binary, at, &entry, sizeof entry); at += 8) {
        const uint32_t target = binary_address(&module->binary, entry);
        if (is_in_function(module, function, target)) {
            const struct region *region = module_region_at(module, target);
            if (!region->owner && (!region->name || regions_are_named_alike(function, region)))
                ARRAY_PUSH(*targets, target);
        } else if (!is_function_end(function, target)) {
            break;
        }
    }
}

void arch_read_tables(struct module *module, struct region *function, address_array *targets)
{
    if (!region_has_indirect_jump(function))
        return;
    address_array tables = {0};
    address_array labels = {0};
    EACH_PART (part, function) {
        EACH_INSTRUCTION (instruction, part) {
            const bool is_taken = instruction->traits & TRAIT_TAKES_ADDRESS &&
                                  instruction->traits & TRAIT_PC_RELATIVE;
            if (!is_taken && !(instruction->traits & TRAIT_ABSOLUTE))
                continue;
            ARRAY_PUSH(tables, instruction->target);
            const bool is_new =
                !labels.count || labels.items[labels.count - 1] != instruction->target;
            if (is_new && is_in_function(module, function, instruction->target) &&
                instruction->target != function->start)
                ARRAY_PUSH(labels, instruction->target);
        }
    }
    ARRAY_EACH (table, tables) {
        read_addresses(module, function, *table, targets);
        function->trace.has_table |= read_offsets(module, function, *table, *table, targets) > 0;
        /* &&label - &&base. Zeros match any base, so one place alone proves nothing. */
        for (uint32_t i = 0; i < labels.count && i < LABEL_BASE_LIMIT; i++) {
            const uint32_t count = targets->count;
            if (read_offsets(module, function, *table, labels.items[i], targets) > 1)
                function->trace.has_table = true;
            else
                targets->count = count;
        }
    }
    free(tables.items);
    free(labels.items);
}

bool arch_is_computed_jump(const struct region *region, const struct instruction *jump)
{
    if (!(jump->traits & TRAIT_VIA_REGISTER))
        return false;
    for (const struct instruction *before = jump;
         before > region->code && jump - before < LOOK_BACK;) {
        before--;
        if (!instruction_falls_through(before) || instruction_is_call(before))
            break;
        if (before->traits & (TRAIT_ADDS | TRAIT_LOADS) && before->operand == jump->operand)
            return before->traits & TRAIT_ADDS;
    }
    return false;
}

bool arch_is_address_table_jump(const struct module *module, const struct region *function,
                                const struct instruction *jump)
{
    uint64_t first = 0;
    if (!(jump->traits & TRAIT_ABSOLUTE) ||
        !binary_read(&module->binary, jump->target, &first, sizeof first))
        return false;
    const uint32_t target = binary_address(&module->binary, first);
    return target != function->start && is_in_function(module, function, target);
}
