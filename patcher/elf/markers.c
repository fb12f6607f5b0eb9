#include "patcher/elf/markers.h"

#include <libiberty/safe-ctype.h>
#include <string.h>

enum {
    MARKER_NOTE_TYPE = 3
};

static const char unknown_form[] = "the marker keeps that argument in a way that is not supported";

/* A semaphore may be in .bss, which is no part of a segment's bytes in the file. */
static uint32_t writable_address(const struct binary *binary, uint64_t address)
{
    const bool is_usable = binary_is_writable(binary, address, sizeof(uint16_t)) &&
                           address - binary->origin < INT32_MAX;
    return is_usable ? (uint32_t)(address - binary->origin) : NO_ADDRESS;
}

static void add_marker(const struct binary *binary, const char *note, size_t size,
                       marker_array *markers)
{
    uint64_t words[3]; /* the address, that of .stapsdt.base at the time, and the semaphore's */
    const char *texts[3];
    size_t at = sizeof words;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (at >= size || !memchr(note + at, 0, size - at))
            return;
        texts[i] = note + at;
        at += strlen(texts[i]) + 1;
    }
    memcpy(words, note, sizeof words);
    GElf_Shdr base;
    const uint64_t moved =
        binary_section(binary, ".stapsdt.base", &base) ? base.sh_addr - words[1] : 0;
    ARRAY_PUSH(*markers, (struct marker){
                             texts[0], texts[1], texts[2], binary_address(binary, words[0] + moved),
                             words[2] ? writable_address(binary, words[2] + moved) : NO_ADDRESS});
}

void markers_read(const struct binary *binary, marker_array *markers)
{
    GElf_Shdr header;
    Elf_Scn *section = binary_section(binary, ".note.stapsdt", &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    GElf_Nhdr note;
    size_t name = 0;
    size_t body = 0;
    for (size_t at = 0; data && (at = gelf_getnote(data, at, &note, &name, &body)) != 0;)
        if (note.n_type == MARKER_NOTE_TYPE)
            add_marker(binary, (const char *)data->d_buf + body, note.n_descsz, markers);
}

static bool find_variable(const struct binary *binary, const char *name, size_t length,
                          int64_t *address)
{
    GElf_Shdr header;
    Elf_Scn *section = binary_section(binary, ".symtab", &header);
    section = section ? section : binary_section(binary, ".dynsym", &header);
    Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;
    GElf_Sym symbol;
    uint32_t matches = 0;
    for (int i = 1; data && gelf_getsym(data, i, &symbol); i++) {
        const char *text = elf_strptr(binary->elf, header.sh_link, symbol.st_name);
        if (text && strncmp(text, name, length) == 0 && !text[length] &&
            symbol.st_shndx != SHN_UNDEF && matches++ == 0)
            *address += (int64_t)(symbol.st_value - binary->origin);
    }
    return matches == 1;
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
               find_variable(binary, symbol, length, &operand->offset);
    }
    const char *base = end + 1;
    uint32_t bytes = 0;
    const int number = *end == '(' ? value_parse_register(&base, &bytes) : -1;
    operand->kind = OPERAND_MEMORY;
    operand->source = (uint8_t)number;
    return number >= 0 && *base == ')';
}

/* The empty string if there is no such argument. */
static const char *argument_text(const struct marker *marker, uint32_t number)
{
    const char *text = marker->arguments + strspn(marker->arguments, " ");
    for (; number > 1; number--) {
        text += strcspn(text, " ");
        text += strspn(text, " ");
    }
    return text;
}

uint32_t marker_argument_count(const struct marker *marker)
{
    uint32_t count = 0;
    while (*argument_text(marker, count + 1))
        count++;
    return count;
}

const char *marker_argument(const struct binary *binary, const struct marker *marker,
                            uint32_t number, struct operand *operand)
{
    const char *text = argument_text(marker, number);
    if (!*text)
        return "the marker does not have that many arguments";
    char *end = NULL;
    const long size = strtol(text, &end, 10);
    *operand = (struct operand){.size = (int8_t)(*end == '@' ? size : 8)};
    text = *end == '@' ? end + 1 : text;
    uint32_t bytes = 0;
    if (*text == '%') {
        const int source = value_parse_register(&text, &bytes);
        operand->source = (uint8_t)source;
        return source < 0 ? unknown_form : NULL;
    }
    if (*text == '$') {
        operand->kind = OPERAND_CONSTANT;
        operand->offset = strtoll(text + 1, &end, 0);
    } else if (!parse_memory(binary, text, operand)) {
        return unknown_form;
    }
    return operand->offset == (int32_t)operand->offset && end != text + 1 ? NULL : unknown_form;
}
