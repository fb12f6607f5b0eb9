#include "patcher/arch/arch.h"
#include "patcher/arch/x86_64/encoder.h"
#include "patcher/elf/markers.h"

#include <libiberty/safe-ctype.h>
#include <string.h>
#include <strings.h>

static const char *const register_names[][16] = {
    {"al", "cl", "dl", "bl", "spl", "bpl", "sil", "dil", "r8b", "r9b", "r10b", "r11b", "r12b",
     "r13b", "r14b", "r15b"},
    {"ax", "cx", "dx", "bx", "sp", "bp", "si", "di", "r8w", "r9w", "r10w", "r11w", "r12w", "r13w",
     "r14w", "r15w"},
    {"eax", "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi", "r8d", "r9d", "r10d", "r11d", "r12d",
     "r13d", "r14d", "r15d"},
    {"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "r8", "r9", "r10", "r11", "r12", "r13",
     "r14", "r15"},
};

static const uint8_t argument_registers[] = {RDI, RSI, RDX, RCX, R8, R9};

const struct arch_registers arch_registers = {.arguments = argument_registers,
                                              .argument_count = COUNT_OF(argument_registers),
                                              .result = RAX,
                                              .examples = "rbx or eax"};

int arch_parse_register(const char **text, uint32_t *bytes)
{
    const char *name = *text + (**text == '%');
    size_t length = 0;
    while (ISIDNUM(name[length]))
        length++;
    for (uint32_t width = 0; width < COUNT_OF(register_names); width++) {
        for (int number = 0; number < 16; number++) {
            const char *known = register_names[width][number];
            if (strncasecmp(name, known, length) == 0 && !known[length]) {
                *text = name + length;
                *bytes = 1U << width;
                return number;
            }
        }
    }
    return -1;
}

/* [NUMBER][+][SYMBOL][+NUMBER](REGISTER) */
static bool parse_memory(const struct binary *binary, const char *text, struct operand *operand)
{
    char *end = NULL;
    operand->offset = strtoll(text, &end, 0);
    const char *symbol = end + (*end == '+');
    const size_t length = ISIDST(*symbol) ? strcspn(symbol, "+-( ") : 0;
    if (length) {
        operand->offset += strtoll(symbol + length, &end, 0);
        operand->kind = OPERAND_VARIABLE;
        return strncmp(end, "(%rip)", 6) == 0 &&
               markers_find_variable(binary, symbol, length, &operand->offset);
    }
    const char *base = end + 1;
    uint32_t bytes = 0;
    const int number = *end == '(' ? arch_parse_register(&base, &bytes) : -1;
    operand->kind = OPERAND_MEMORY;
    operand->source = (uint8_t)number;
    return number >= 0 && *base == ')';
}

bool arch_parse_marker_operand(const struct binary *binary, const char *text,
                               struct operand *operand)
{
    if (*text == '%') {
        uint32_t bytes = 0;
        const int source = arch_parse_register(&text, &bytes);
        operand->source = (uint8_t)source;
        return source >= 0;
    }
    bool is_read = false;
    if (*text == '$') {
        char *end = NULL;
        operand->kind = OPERAND_CONSTANT;
        operand->offset = strtoll(text + 1, &end, 0);
        is_read = end != text + 1;
    } else {
        is_read = parse_memory(binary, text, operand);
    }
    return is_read && operand->offset == (int32_t)operand->offset;
}
