#include "patcher/x86_64/linkage.h"

#include "patcher/x86_64/decoder.h"

uint32_t linkage_got_slot(const struct module *module, const struct instruction *jump)
{
    struct instruction entry = *jump;
    if (instruction_is_direct_jump(jump)) {
        const struct code_section *section = binary_code_section(&module->binary, jump->target);
        if (!section || !section->is_plt)
            return NO_ADDRESS;
        /* endbr64, or mold's `mov r11d, index`, may come first. */
        uint32_t address = jump->target;
        for (int step = 0; step < 3 && (step == 0 || instruction_falls_through(&entry)); step++) {
            uint32_t available = 0;
            const uint8_t *bytes = binary_bytes(&module->binary, address, &available);
            if (!bytes)
                return NO_ADDRESS;
            decoder_read(0, &module->binary, bytes, available, address, &entry);
            address += entry.length;
        }
    }
    return entry.kind == KIND_INDIRECT_JUMP && entry.traits & TRAIT_RIP_RELATIVE ? entry.target
                                                                                 : NO_ADDRESS;
}

void linkage_each_implementation(struct module *module, uint32_t resolver,
                                 void (*visit)(struct module *, struct region *, void *),
                                 void *context)
{
    struct region *region = module_region_at(module, resolver);
    if (!region)
        return;
    decoder_read_region(0, module, region);
    EACH_INSTRUCTION (instruction, region) {
        if (!(instruction->traits & TRAIT_TAKES_ADDRESS))
            continue;
        struct region *target = module_region_at(module, instruction->target);
        if (target && target->start == instruction->target && target->kind == REGION_FUNCTION)
            visit(module, target, context);
    }
}
