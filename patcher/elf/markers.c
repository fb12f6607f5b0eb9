#include "patcher/elf/markers.h"

#include <string.h>

enum {
    MARKER_NOTE_TYPE = 3
};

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

bool markers_find_variable(const struct binary *binary, const char *name, size_t length,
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

const char *marker_argument(const struct marker *marker, uint32_t number, int8_t *size)
{
    const char *text = argument_text(marker, number);
    if (!*text)
        return NULL;
    char *end = NULL;
    const long stated = strtol(text, &end, 10);
    *size = (int8_t)(*end == '@' ? stated : 8);
    return *end == '@' ? end + 1 : text;
}
