/* Reads the entries of linkage tables, as each linker writes them. */
#include "patcher/arch/arch.h"

#include <string.h>

enum {
    STUB_INSTRUCTION_LIMIT = 4,
    STUB_SCRATCH_REGISTER = 11,
};

static bool read_at(const struct module *module, uint32_t address, struct instruction *instruction)
{
    uint32_t available = 0;
    const uint8_t *bytes = binary_bytes(&module->binary, address, &available);
    if (bytes)
        arch_decode(0, &module->binary, bytes, available, address, instruction);
    return bytes != NULL;
}

/* A retpoline PLT loads the slot, and leaves the jump to a thunk. */
static bool loads_jump_slot(struct module *module, const struct instruction *load)
{
    return load->traits & TRAIT_LOADS && load->traits & TRAIT_PC_RELATIVE &&
           load->operand == STUB_SCRATCH_REGISTER && module_is_jump_slot(module, load->target);
}

/* mold's `mov r11d, index`. */
static bool loads_index(const struct module *module, const struct instruction *load)
{
    const uint8_t *bytes = binary_bytes(&module->binary, load->address, NULL);
    return load->length == 6 && bytes[0] == 0x41 && bytes[1] == 0xbb;
}

struct linkage_head arch_read_linkage_head(struct module *module, uint32_t address)
{
    struct linkage_head head = {.slot = NO_ADDRESS, .end = address};
    struct instruction next;
    for (int step = 0; step < STUB_INSTRUCTION_LIMIT && read_at(module, head.end, &next); step++) {
        head.end = instruction_end(&next);
        head.pushes |= next.kind == KIND_PUSH;
        head.slot = loads_jump_slot(module, &next) ? next.target : instruction_got_slot(&next);
        if (next.kind != KIND_GUARD && next.kind != KIND_PUSH && !loads_index(module, &next))
            break;
    }
    return head;
}

bool arch_is_linkage_padding(const struct module *module, uint32_t start, uint32_t end)
{
    static const uint8_t ud2[] = {0x0f, 0x0b};
    struct instruction next;
    for (uint32_t at = start; at < end; at += next.length) {
        const uint8_t *bytes = binary_bytes(&module->binary, at, NULL);
        arch_decode(0, &module->binary, bytes, end - at, at, &next);
        if (next.kind != KIND_FILLER &&
            (next.length != sizeof ud2 || memcmp(bytes, ud2, sizeof ud2) != 0))
            return false;
    }
    return true;
}
