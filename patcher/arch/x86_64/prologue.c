/* Reads the size of a function's frame from its prologue. */
#include "patcher/arch/arch.h"

#include <string.h>

enum {
    /* A large frame may be made a page at a time. */
    PROBED_STEP = 4096
};

/* What `sub rsp, N` or `add rsp, -N` takes, or 0. */
static int64_t bytes_reserved(const uint8_t *code, uint32_t length)
{
    const bool is_short = length == 4 && code[1] == 0x83;
    if (code[0] != 0x48 || !(is_short || (length == 7 && code[1] == 0x81)))
        return 0;
    int32_t amount = 0;
    memcpy(&amount, code + length - sizeof amount, sizeof amount);
    amount >>= is_short ? 24 : 0;
    return code[2] == 0xec ? amount : code[2] == 0xc4 ? -(int64_t)amount : 0;
}

uint16_t arch_frame_words(const struct module *module, const struct region *function)
{
    const uint8_t *code = binary_bytes(&module->binary, function->start, NULL);
    int64_t bytes = sizeof(uint64_t);
    for (uint32_t i = 0; i < function->code_count && !instruction_is_call(&function->code[i]);
         i++) {
        const struct instruction *instruction = &function->code[i];
        const int64_t reserved =
            bytes_reserved(code + instruction->address - function->start, instruction->length);
        bytes += instruction->kind == KIND_PUSH ? 8 : reserved > 0 ? reserved : 0;
        if (reserved > 0 && reserved != PROBED_STEP)
            break;
    }
    return function->code_count && bytes / 8 <= UINT16_MAX ? (uint16_t)(bytes / 8) : 0;
}
