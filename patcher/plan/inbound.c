#include "patcher/plan/inbound.h"

#include "patcher/arch/arch.h"
#include "patcher/plan/flow.h"

void inbound_decode_neighbours(struct module *module, const struct region *region,
                               void (*visit)(struct region *, void *), void *context)
{
    const uint32_t low =
        region->start > arch_short_jump_reach ? region->start - arch_short_jump_reach : 0;
    const uint32_t high = region->start + region->size + arch_short_jump_reach;
    const struct region *end = module->regions.items + module->regions.count;
    for (struct region *near = module_region_from(module, low); near < end && near->start < high;
         near++) {
        arch_decode_region(0, module, near);
        if (visit)
            visit(near, context);
    }
}

static void mark_transfer(struct module *module, const struct region *region,
                          const struct instruction *instruction)
{
    struct region *target = module_region_at(module, instruction->target);
    if (instruction->kind == KIND_CALL && target && target->start == instruction->target) {
        target->trace.keeps_flags |= flow_are_flags_live(region, instruction + 1, 0);
        return;
    }
    if (!target || !region->owner || target->owner != region->owner || !region->trace.is_traced)
        module_pin(module, instruction->target, MARK_PINNED | MARK_ROOT);
}

static void mark_from_region(struct module *module, const struct region *region)
{
    EACH_INSTRUCTION (instruction, region) {
        if (instruction->target == NO_ADDRESS)
            continue;
        if (instruction->kind == KIND_CALL || instruction_is_direct_jump(instruction)) {
            if (instruction->kind == KIND_CALL || !region_holds(region, instruction->target))
                mark_transfer(module, region, instruction);
        } else if (instruction->traits & TRAIT_TAKES_ADDRESS) {
            module_pin(module, instruction->target, MARK_PINNED | MARK_LABEL);
        } else if (instruction->traits & TRAIT_PC_RELATIVE) {
            module_pin(module, instruction->target, MARK_DATA);
        }
    }
}

/* The kernel goes by addresses here. It disarms a sequence when it finds the thread outside it,
 * so the store that arms it, just before, stays too. It checks a signature before the handler. */
static void mark_critical_section(const struct module *module,
                                  const struct critical_section *section)
{
    if (section->start == NO_ADDRESS || section->abort == NO_ADDRESS)
        return;
    const uint64_t end = (uint64_t)section->start + section->size;
    const struct region *last = module->regions.items + module->regions.count;
    for (const struct region *region = module_region_from(module, section->start);
         region < last && region->start < end; region++) {
        EACH_INSTRUCTION (instruction, region) {
            if (instruction_end(instruction) >= section->start && instruction->address < end) {
                instruction->traits |= TRAIT_IMMOVABLE;
                instruction->marks |= MARK_PINNED;
            }
        }
    }
    module_pin(module, section->abort, MARK_PINNED | MARK_ROOT);
    module_pin(module, section->abort - 1, MARK_DATA);
}

void inbound_mark(struct module *module)
{
    arch_find_references(module);
    ARRAY_EACH (region, module->regions)
        mark_from_region(module, region);
    ARRAY_EACH (pointer, module_relocations(module)->code_pointers)
        module_pin(module, *pointer, MARK_PINNED | MARK_LABEL);
    ARRAY_EACH (section, module->relocations.critical_sections)
        mark_critical_section(module, section);
    ARRAY_EACH (symbol, module->symbols.all) {
        if (symbol->type == STT_OBJECT && symbol->size)
            module_pin(module, symbol->address, MARK_DATA);
        else if (symbol->type != STT_NOTYPE || symbol->is_exported)
            module_pin(module, symbol->address, MARK_PINNED | MARK_ROOT);
    }
}
