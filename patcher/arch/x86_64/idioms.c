/* Recognises what single instructions and short runs of them mean. */
#include "patcher/arch/arch.h"

enum {
    PREFIX_LOCK = 0xf0,
    OPCODE_SET_DIRECTION = 0xfd,
    COMPARISON_SEARCH_LENGTH = 8,
    REX_B = 1,
    REX_R = 4,
    /* jb, jae, jbe, ja, jl, jge, jle and jg, a bit for each condition code. */
    ORDER_CONDITIONS = 0xf0cc,
};

/* Whether it is a 64-bit cmp or sub with that register. */
static bool compares_register(const struct module *module, const struct instruction *instruction,
                              uint8_t number)
{
    const uint8_t *bytes = binary_bytes(&module->binary, instruction->address, NULL);
    if (instruction->encoding != 2 || (bytes[0] & 0xf8) != 0x48 || (bytes[1] & 0xed) != 0x29)
        return false;
    return ((bytes[2] >> 3 & 7) | (bytes[0] & REX_R) << 1) == number ||
           (bytes[2] >> 6 == 3 && ((bytes[2] & 7) | (bytes[0] & REX_B) << 3) == number);
}

/* Of a jcc, setcc or cmovcc. */
static bool tests_order(const struct module *module, const struct instruction *reader)
{
    const uint8_t *bytes = binary_bytes(&module->binary, reader->address, NULL);
    const uint8_t opcode = reader->encoding ? bytes[reader->encoding - 1] : reader->operand;
    return ORDER_CONDITIONS >> (opcode & 0x0f) & 1;
}

/* The register that a lea or mov leaves the address in. */
static uint8_t register_of(const struct module *module, const struct instruction *taker)
{
    const uint8_t *bytes = binary_bytes(&module->binary, taker->address, NULL);
    const bool has_rex = (bytes[0] & 0xf0) == 0x40;
    return taker->encoding
               ? taker->operand
               : (uint8_t)((bytes[has_rex] & 7) | (has_rex ? bytes[0] & REX_B : 0) << 3);
}

bool arch_is_compared_for_order(const struct module *module, const struct region *region,
                                const struct instruction *taker)
{
    const struct instruction *end = region->code + region->code_count;
    const uint8_t number = register_of(module, taker);
    bool is_compared = taker->traits & TRAIT_SETS_FLAGS;
    for (const struct instruction *at = taker + 1;
         at < end && at - taker <= COMPARISON_SEARCH_LENGTH && instruction_falls_through(at) &&
         !instruction_is_call(at);
         at++) {
        if (is_compared && at->traits & TRAIT_READS_FLAGS)
            return tests_order(module, at);
        is_compared |= compares_register(module, at, number);
    }
    return false;
}

/* glibc skips a lock prefix when there is one thread. */
bool arch_may_enter_within(const struct module *module, const struct instruction *instruction,
                           uint32_t address)
{
    return address == instruction->address + 1 &&
           *binary_bytes(&module->binary, instruction->address, NULL) == PREFIX_LOCK;
}

const char *arch_inner_probe_obstacle(const struct module *module, const struct region *function)
{
    EACH_PART (part, function)
        EACH_INSTRUCTION (instruction, part)
            if (*binary_bytes(&module->binary, instruction->address, NULL) == OPCODE_SET_DIRECTION)
                return "its function sets the direction flag";
    return NULL;
}
