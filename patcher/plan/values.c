#include "patcher/plan/values.h"

#include "patcher/arch/arch.h"

#include <libiberty/safe-ctype.h>
#include <string.h>
#include <strings.h>

static bool take_word(const char **text, const char *word)
{
    const size_t length = strlen(word);
    const bool is_there = strncasecmp(*text, word, length) == 0 && !ISIDNUM((*text)[length]);
    *text += is_there ? length : 0;
    return is_there;
}

static bool parse_source(struct value *value, const char **text)
{
    for (uint32_t i = 0; i < arch_registers.argument_count; i++) {
        if (take_word(text, (const char[]){'a', 'r', 'g', (char)('1' + i), '\0'})) {
            value->operand.source = arch_registers.arguments[i];
            value->argument = (uint8_t)(i + 1);
            return true;
        }
    }
    value->is_result = take_word(text, "retval");
    if (value->is_result) {
        value->operand.source = arch_registers.result;
        return true;
    }
    const char *rest = *text;
    uint32_t bytes = 0;
    const int number = arch_parse_register(&rest, &bytes);
    if (number < 0 || bytes < sizeof(int32_t))
        return false;
    *text = rest;
    value->operand.source = (uint8_t)number;
    value->type = bytes == sizeof(int32_t) ? VALUE_INT : VALUE_WORD;
    return true;
}

static void skip_blanks(const char **text)
{
    while (ISSPACE(**text))
        ++*text;
}

static bool parse_factor(struct value *value, const char **text)
{
    struct value factor = {0};
    ++*text;
    skip_blanks(text);
    value->has_factor = parse_source(&factor, text) && !factor.is_result && !value->is_result &&
                        factor.type == VALUE_WORD;
    value->factor = factor.operand.source;
    return value->has_factor;
}

char *value_parse(struct value *value, const char **text)
{
    *value = (struct value){0};
    skip_blanks(text);
    if (!parse_source(value, text))
        return xasprintf("expected arg1 to arg%d, retval, or a register such as %s",
                         arch_registers.argument_count, arch_registers.examples);
    skip_blanks(text);
    if (**text == '*' && !parse_factor(value, text))
        return xstrdup("only arguments and whole registers can be multiplied");
    for (skip_blanks(text); strncmp(*text, "->", 2) == 0; skip_blanks(text)) {
        if (value->load_count == VALUE_LOAD_LIMIT)
            return xasprintf("a value can follow at most %d pointers", VALUE_LOAD_LIMIT);
        *text += 2;
        char *end = NULL;
        const long long offset = strtoll(*text, &end, 0);
        if (end == *text || offset != (int32_t)offset)
            return xstrdup("expected an offset in bytes, such as 8 or 0x58");
        value->offsets[value->load_count++] = (int32_t)offset;
        *text = end;
    }
    if (**text != ':')
        return NULL;
    ++*text;
    skip_blanks(text);
    if (take_word(text, "str"))
        value->type = VALUE_STRING;
    else if (take_word(text, "int"))
        value->type = VALUE_INT;
    else if (take_word(text, "sum"))
        value->is_summed = true;
    else
        return xstrdup("expected the type str, int or sum");
    skip_blanks(text);
    return NULL;
}
