#include "patcher/plan/linkage.h"

#include "patcher/arch/arch.h"

/* A function may begin with a computed goto. Its slot then starts out with one of its labels. */
static bool has_label(struct module *module, const struct region *region)
{
    ARRAY_EACH (pointer, module_relocations(module)->code_pointers)
        if (*pointer != region->start && region_holds(region, *pointer))
            return true;
    return false;
}

bool linkage_is_stub(struct module *module, const struct region *region)
{
    const uint32_t end = region->start + region->size;
    const struct linkage_head head = arch_read_linkage_head(module, region->start);
    if (head.slot == NO_ADDRESS || head.end > end)
        return false;
    /* A function ends with its tail call. A stub goes on, with data or with the next stub. */
    return head.pushes || module_is_jump_slot(module, head.slot) ||
           (!region->finding.is_size_guessed && !arch_is_linkage_padding(module, head.end, end) &&
            !has_label(module, region));
}

uint32_t linkage_got_slot(struct module *module, const struct instruction *jump)
{
    if (!instruction_is_direct_jump(jump))
        return instruction_got_slot(jump);
    const struct region *region = module_region_at(module, jump->target);
    if (region && region->kind != REGION_LINKAGE)
        return NO_ADDRESS;
    const struct linkage_head head = arch_read_linkage_head(module, jump->target);
    return head.pushes ? NO_ADDRESS : head.slot;
}

void linkage_each_implementation(struct module *module, uint32_t resolver,
                                 void (*visit)(struct module *, struct region *, void *),
                                 void *context)
{
    struct region *region = module_region_at(module, resolver);
    if (!region)
        return;
    arch_decode_region(0, module, region);
    EACH_INSTRUCTION (instruction, region) {
        if (!(instruction->traits & TRAIT_TAKES_ADDRESS))
            continue;
        struct region *target = module_region_at(module, instruction->target);
        if (target && target->start == instruction->target && target->kind == REGION_FUNCTION)
            visit(module, target, context);
    }
}
