#include "patcher/elf/relocations.h"

#include "patcher/elf/machine.h"

#include <linux/rseq.h>
#include <string.h>

/* Their addresses are pointers like any other, and are filled in as those are found. */
static void list_critical_sections(struct relocations *relocations, const struct binary *binary)
{
    GElf_Shdr header;
    if (!binary_section(binary, "__rseq_cs", &header))
        return;
    relocations->critical_table = header.sh_addr;
    struct rseq_cs entry;
    for (uint64_t at = 0;
         at + sizeof entry <= header.sh_size &&
         binary_read(binary, binary_address(binary, header.sh_addr + at), &entry, sizeof entry);
         at += sizeof entry)
        ARRAY_PUSH(
            relocations->critical_sections,
            (struct critical_section){NO_ADDRESS, (uint32_t)entry.post_commit_offset, NO_ADDRESS});
}

static void add_pointer(struct relocations *relocations, const struct binary *binary,
                        uint64_t place, uint64_t elf_address)
{
    const uint32_t address = binary_address(binary, elf_address);
    if (address == NO_ADDRESS || !binary_code_section(binary, address))
        return;
    ARRAY_PUSH(relocations->code_pointers, address);
    const uint64_t index = (place - relocations->critical_table) / sizeof(struct rseq_cs);
    const uint64_t field = (place - relocations->critical_table) % sizeof(struct rseq_cs);
    if (index >= relocations->critical_sections.count)
        return;
    if (field == offsetof(struct rseq_cs, start_ip))
        relocations->critical_sections.items[index].start = address;
    else if (field == offsetof(struct rseq_cs, abort_ip))
        relocations->critical_sections.items[index].abort = address;
}

static void add_pointer_at(struct relocations *relocations, const struct binary *binary,
                           uint64_t elf_address)
{
    uint64_t word = 0;
    if (binary_read(binary, binary_address(binary, elf_address), &word, sizeof word))
        add_pointer(relocations, binary, elf_address, word);
}

static void read_explicit(struct relocations *relocations, const struct binary *binary,
                          Elf_Data *data, const GElf_Shdr *header)
{
    Elf_Scn *table = elf_getscn(binary->elf, header->sh_link);
    Elf_Data *symbols = table ? elf_getdata(table, NULL) : NULL;
    GElf_Shdr table_header;
    if (symbols && !gelf_getshdr(table, &table_header))
        symbols = NULL;
    GElf_Rela entry;
    for (int i = 0; gelf_getrela(data, i, &entry); i++) {
        const uint64_t type = GELF_R_TYPE(entry.r_info);
        const uint64_t addend = (uint64_t)entry.r_addend;
        struct import import = {.slot = binary_address(binary, entry.r_offset),
                                .resolver = NO_ADDRESS,
                                .is_jump_slot = type == elf_machine.relocations.jump_slot};
        GElf_Sym symbol;
        if (type == elf_machine.relocations.relative) {
            add_pointer(relocations, binary, entry.r_offset, addend);
        } else if (type == elf_machine.relocations.ifunc) {
            import.resolver = binary_address(binary, addend);
            add_pointer(relocations, binary, entry.r_offset, addend);
            ARRAY_PUSH(relocations->imports, import);
        } else if (symbols && gelf_getsym(symbols, (int)GELF_R_SYM(entry.r_info), &symbol)) {
            if (symbol.st_shndx != SHN_UNDEF)
                add_pointer(relocations, binary, entry.r_offset, symbol.st_value + addend);
            import.name = elf_strptr(binary->elf, table_header.sh_link, symbol.st_name);
            if (import.name && (type == elf_machine.relocations.jump_slot ||
                                type == elf_machine.relocations.got_slot))
                ARRAY_PUSH(relocations->imports, import);
        }
    }
}

static uint64_t word_at(const Elf_Data *data, size_t offset)
{
    uint64_t word = 0;
    memcpy(&word, (const char *)data->d_buf + offset, sizeof word);
    return word;
}

/* An even entry is an address. An odd one is a bitmap of the 63 words that follow. */
elf_address_array relocations_unpack(const Elf_Data *table)
{
    elf_address_array addresses = {0};
    uint64_t next = 0;
    for (size_t offset = 0; offset + 8 <= table->d_size; offset += 8) {
        const uint64_t entry = word_at(table, offset);
        if (!(entry & 1)) {
            ARRAY_PUSH(addresses, entry);
            next = entry + 8;
            continue;
        }
        for (uint64_t bit = 1; bit < 64; bit++, next += 8)
            if (entry >> bit & 1)
                ARRAY_PUSH(addresses, next);
    }
    return addresses;
}

static void read_packed(struct relocations *relocations, const struct binary *binary,
                        const Elf_Data *data)
{
    elf_address_array addresses = relocations_unpack(data);
    ARRAY_EACH (address, addresses)
        add_pointer_at(relocations, binary, *address);
    free(addresses.items);
}

static void read_words(struct relocations *relocations, const struct binary *binary,
                       const Elf_Data *data, const GElf_Shdr *header)
{
    for (size_t offset = -header->sh_addr & 7; offset + 8 <= data->d_size; offset += 8)
        if (word_at(data, offset) - binary->origin < binary->span)
            add_pointer(relocations, binary, header->sh_addr + offset, word_at(data, offset));
}

static int compare_slots(const void *left, const void *right)
{
    return COMPARE(((const struct import *)left)->slot, ((const struct import *)right)->slot);
}

void relocations_read(struct relocations *relocations, const struct binary *binary)
{
    *relocations = (struct relocations){0};
    list_critical_sections(relocations, binary);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section)) != NULL;) {
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC))
            continue;
        Elf_Data *data =
            header.sh_type == SHT_RELA ? elf_getdata(section, NULL) : elf_rawdata(section, NULL);
        if (!data || !data->d_buf)
            continue;
        if (header.sh_type == SHT_RELA)
            read_explicit(relocations, binary, data, &header);
        else if (header.sh_type == SECTION_TYPE_RELR)
            read_packed(relocations, binary, data);
        else if (binary->is_fixed && !(header.sh_flags & SHF_EXECINSTR) &&
                 (header.sh_type == SHT_PROGBITS || header.sh_flags & SHF_WRITE))
            read_words(relocations, binary, data, &header);
    }
    ARRAY_SORT(relocations->imports, compare_slots);
}

void relocations_free(struct relocations *relocations)
{
    free(relocations->code_pointers.items);
    free(relocations->imports.items);
    free(relocations->critical_sections.items);
}

const struct import *relocations_import(const struct relocations *relocations, uint32_t slot)
{
    const struct import key = {.slot = slot};
    if (!relocations->imports.count)
        return NULL;
    return bsearch(&key, relocations->imports.items, relocations->imports.count, sizeof key,
                   compare_slots);
}
