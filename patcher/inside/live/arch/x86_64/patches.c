#include "patcher/inside/live/arch/arch.h"

#include <string.h>

enum {
    OPCODE_CALL = 0xe8,
    OPCODE_JUMP = 0xe9,
    OPCODE_SHORT_JUMP = 0xeb,
    PREFIX_IGNORED = 0x2e,
};

const struct arch_address_space arch_address_space = {
    .jump_reach = (uintptr_t)1 << 31, .end = (uintptr_t)1 << 47, .huge_page = 2 << 20};

/* A displacement is plain data too. */
void arch_add_distance(uint8_t *field, bool is_code, uintptr_t distance)
{
    (void)is_code;
    uint32_t value = 0;
    __builtin_memcpy(&value, field, sizeof value);
    value += (uint32_t)distance;
    __builtin_memcpy(field, &value, sizeof value);
}

void arch_write_patch(const struct patch *patch, uintptr_t base, const uint8_t *arena)
{
    uint8_t *code = (uint8_t *)(base + patch->address);
    uint8_t *end = code + patch->length;
    if (patch->kind == PATCH_SHORT_JUMP) {
        code[0] = OPCODE_SHORT_JUMP;
        code[1] = (uint8_t)(patch->target - patch->address - patch->length);
        return;
    }
    const uint32_t displacement = (uint32_t)((uintptr_t)arena + patch->target - (uintptr_t)end);
    __builtin_memcpy(end - sizeof displacement, &displacement, sizeof displacement);
    if (patch->kind == PATCH_RETARGET)
        return;
    while (end - code > 5)
        *code++ = PREFIX_IGNORED;
    *code = patch->kind == PATCH_CALL ? OPCODE_CALL : OPCODE_JUMP;
}

/* As probes_put_timestamp() begins: rdtsc; shl rdx, 32. */
static const char timestamp[] = "\x0f\x31\x48\xc1\xe2\x20";

enum {
    /* This one byte makes rdtsc `mov al, 0x31`, so a thread runs either the old or the new. */
    OPCODE_MOV_AL = 0xb0
};

void arch_remove_timestamps(uint8_t *code, const uint8_t *end)
{
    for (; code + sizeof timestamp - 1 <= end; code++)
        if (strncmp((const char *)code, timestamp, sizeof timestamp - 1) == 0)
            *(volatile uint8_t *)code = OPCODE_MOV_AL;
}

/* Instruction fetch sees every store. */
void arch_publish_code(uintptr_t start, uintptr_t size)
{
    (void)start;
    (void)size;
}
