#include "patcher/elf/symbols.h"

#include <string.h>

static const char *without_version(struct symbols *symbols, const char *name)
{
    const char *version = strchr(name, '@');
    if (!version)
        return name;
    char *bare = xstrndup(name, (size_t)(version - name));
    ARRAY_PUSH(symbols->unversioned_names, bare);
    return bare;
}

static void read_table(struct symbols *symbols, const struct binary *binary, Elf *elf,
                       Elf_Scn *section, const GElf_Shdr *header)
{
    Elf_Data *data = elf_getdata(section, NULL);
    GElf_Sym symbol;
    for (int i = 1; data && gelf_getsym(data, i, &symbol); i++) {
        const uint8_t type = GELF_ST_TYPE(symbol.st_info);
        const uint32_t address = binary_address(binary, symbol.st_value);
        const bool is_code = binary_code_section(binary, address) != NULL;
        if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_ABS || type == STT_SECTION ||
            type == STT_TLS || (!is_code && header->sh_type != SHT_DYNSYM))
            continue;
        const char *name = elf_strptr(elf, header->sh_link, symbol.st_name);
        if (!name || !*name)
            continue;
        if (!is_code) {
            symbols->is_mono_image |= strcmp(name, "mono_aot_file_info") == 0;
            continue;
        }
        ARRAY_PUSH(
            symbols->all,
            (struct symbol){.name = without_version(symbols, name),
                            .address = address,
                            .size = symbol.st_size < binary->span ? (uint32_t)symbol.st_size : 0,
                            .type = type,
                            .binding = GELF_ST_BIND(symbol.st_info),
                            .is_exported = header->sh_type == SHT_DYNSYM});
    }
}

/* Returns whether there was such a table. */
static bool read_tables(struct symbols *symbols, const struct binary *binary, Elf *elf,
                        GElf_Word type)
{
    bool is_found = false;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) != NULL;) {
        if (gelf_getshdr(section, &header) && header.sh_type == type) {
            read_table(symbols, binary, elf, section, &header);
            is_found = true;
        }
    }
    return is_found;
}

void symbols_read(struct symbols *symbols, const struct binary *binary, bool use_debug_file)
{
    *symbols = (struct symbols){0};
    read_tables(symbols, binary, binary->elf, SHT_DYNSYM);
    if (!read_tables(symbols, binary, binary->elf, SHT_SYMTAB) && use_debug_file) {
        symbols->debug_file = debug_file_open(binary->elf, binary->path);
        if (symbols->debug_file)
            read_tables(symbols, binary, symbols->debug_file, SHT_SYMTAB);
    }
    ARRAY_SORT_BY(symbols->all, address);
}

name_sketch symbols_sketch(const char *name)
{
    name_sketch sketch = 0;
    uint32_t letters = 0;
    for (size_t i = 0; name[i]; i++) {
        letters = letters << 8 | (uint8_t)name[i];
        if (i >= 2)
            sketch |= (name_sketch)1 << ((letters & 0xffffff) * 0x9e3779b1U >> 25);
    }
    return sketch;
}

const name_sketch *symbols_sketches(struct symbols *symbols)
{
    const uint32_t searches_without = 4;
    if (symbols->searches++ == searches_without) {
        symbols->sketches = xcalloc(symbols->all.count + 1, sizeof *symbols->sketches);
        for (uint32_t i = 0; i < symbols->all.count; i++)
            symbols->sketches[i] = symbols_sketch(symbols->all.items[i].name);
    }
    return symbols->sketches;
}

void symbols_free(struct symbols *symbols)
{
    free(symbols->sketches);
    free(symbols->all.items);
    elf_end(symbols->debug_file);
    strings_free(&symbols->unversioned_names);
}
