#include "patcher/code/region.h"

enum {
    LONGEST_PADDING = 4096
};

void region_keep_code(struct region *region, const struct instruction *code, uint32_t count)
{
    region->code_count = count;
    region->code = xmemdup(code, count * sizeof *code, count * sizeof *code);
}

static bool is_gap_dead(const struct region *region, const struct binary *binary,
                        instruction_decoder *decode, uint32_t worker)
{
    const struct instruction *last = region->code + region->code_count - 1;
    while (last > region->code && last->kind == KIND_FILLER)
        last--;
    if (instruction_falls_through(last) || last->kind == KIND_INVALID ||
        region->gap > LONGEST_PADDING)
        return false;
    const uint32_t end = region->start + region->size + region->gap;
    struct instruction filler;
    for (uint32_t at = end - region->gap; at < end; at += filler.length) {
        decode(worker, binary, binary_bytes(binary, at, NULL), end - at, at, &filler);
        if (filler.kind != KIND_FILLER)
            return false;
    }
    return true;
}

void region_check_gap(struct region *region, const struct binary *binary,
                      instruction_decoder *decode, uint32_t worker)
{
    if (!is_gap_dead(region, binary, decode, worker))
        region->gap = 0;
}

struct instruction *region_instruction_at(const struct region *region, uint32_t address)
{
    struct instruction *found = region->code;
    for (uint32_t count = region->code_count; count > 1; count -= count / 2)
        found += found[count / 2].address <= address ? count / 2 : 0;
    return found;
}

struct instruction *region_entry(const struct region *region)
{
    return region->code + (region->code->kind == KIND_GUARD && region->code_count > 1);
}

bool region_has_indirect_jump(const struct region *function)
{
    EACH_PART (part, function)
        EACH_INSTRUCTION (instruction, part)
            if (instruction->kind == KIND_INDIRECT_JUMP &&
                !(instruction->traits & TRAIT_PC_RELATIVE))
                return true;
    return false;
}
