#include "patcher/plan/linkage.h"

#include "patcher/arch/x86_64/decoder.h"

#include <string.h>

enum {
    STUB_INSTRUCTION_LIMIT = 4,
    STUB_SCRATCH_REGISTER = 11,
};

/* How a stub begins: with a jump through a slot, after at most a few words for the resolver. */
struct stub_head {
    uint32_t slot; /* NO_ADDRESS if the code is something else */
    uint32_t end;
    bool pushes;
};

static bool read_at(const struct module *module, uint32_t address, struct instruction *instruction)
{
    uint32_t available = 0;
    const uint8_t *bytes = binary_bytes(&module->binary, address, &available);
    if (bytes)
        decoder_read(0, &module->binary, bytes, available, address, instruction);
    return bytes != NULL;
}

static uint32_t slot_of_jump(const struct instruction *jump)
{
    return jump->kind == KIND_INDIRECT_JUMP && jump->traits & TRAIT_RIP_RELATIVE ? jump->target
                                                                                 : NO_ADDRESS;
}

static bool is_jump_slot(struct module *module, uint32_t slot)
{
    const struct import *import = relocations_import(module_relocations(module), slot);
    return import && import->is_jump_slot;
}

/* A retpoline PLT loads the slot, and leaves the jump to a thunk. */
static bool loads_jump_slot(struct module *module, const struct instruction *load)
{
    return load->traits & TRAIT_LOADS && load->traits & TRAIT_RIP_RELATIVE &&
           load->operand == STUB_SCRATCH_REGISTER && is_jump_slot(module, load->target);
}

/* mold's `mov r11d, index`. */
static bool loads_index(const struct module *module, const struct instruction *load)
{
    const uint8_t *bytes = binary_bytes(&module->binary, load->address, NULL);
    return load->length == 6 && bytes[0] == 0x41 && bytes[1] == 0xbb;
}

static struct stub_head read_head(struct module *module, uint32_t address)
{
    struct stub_head head = {.slot = NO_ADDRESS, .end = address};
    struct instruction next;
    for (int step = 0; step < STUB_INSTRUCTION_LIMIT && read_at(module, head.end, &next); step++) {
        head.end = instruction_end(&next);
        head.pushes |= next.kind == KIND_PUSH;
        head.slot = loads_jump_slot(module, &next) ? next.target : slot_of_jump(&next);
        if (next.kind != KIND_ENDBR && next.kind != KIND_PUSH && !loads_index(module, &next))
            break;
    }
    return head;
}

static bool is_padding(const struct module *module, uint32_t start, uint32_t end)
{
    static const uint8_t ud2[] = {0x0f, 0x0b};
    struct instruction next;
    for (uint32_t at = start; at < end; at += next.length) {
        const uint8_t *bytes = binary_bytes(&module->binary, at, NULL);
        decoder_read(0, &module->binary, bytes, end - at, at, &next);
        if (next.kind != KIND_FILLER &&
            (next.length != sizeof ud2 || memcmp(bytes, ud2, sizeof ud2) != 0))
            return false;
    }
    return true;
}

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
    const struct stub_head head = read_head(module, region->start);
    if (head.slot == NO_ADDRESS || head.end > end)
        return false;
    /* A function ends with its tail call. A stub goes on, with data or with the next stub. */
    return head.pushes || is_jump_slot(module, head.slot) ||
           (!region->is_size_guessed && !is_padding(module, head.end, end) &&
            !has_label(module, region));
}

uint32_t linkage_got_slot(struct module *module, const struct instruction *jump)
{
    if (!instruction_is_direct_jump(jump))
        return slot_of_jump(jump);
    const struct region *region = module_region_at(module, jump->target);
    if (region && region->kind != REGION_LINKAGE)
        return NO_ADDRESS;
    const struct stub_head head = read_head(module, jump->target);
    return head.pushes ? NO_ADDRESS : head.slot;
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
