#include "patcher/elf/binary.h"

#include "patcher/elf/machine.h"

#include <string.h>

static const char *read_segments(struct binary *binary)
{
    const uint64_t page_mask = elf_machine.page_bytes - 1;
    const uint64_t largest_span = elf_machine.largest_span;
    size_t file_size = 0;
    const uint8_t *file = (const uint8_t *)elf_rawfile(binary->elf, &file_size);
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(binary->elf, i, &header); i++) {
        binary->has_interpreter |= header.p_type == PT_INTERP;
        if (header.p_type == PT_DYNAMIC)
            binary->dynamic = header.p_vaddr;
        if (header.p_type != PT_LOAD)
            continue;
        if (binary->segments.count == 0)
            binary->origin = header.p_vaddr & ~page_mask;
        const uint64_t start = header.p_vaddr - binary->origin;
        if (header.p_offset > file_size || header.p_filesz > file_size - header.p_offset)
            return "the file is cut short";
        if (start < binary->span || start > largest_span || header.p_filesz > largest_span - start)
            return elf_machine.span_problem;
        binary->span = (uint32_t)(start + header.p_filesz);
        ARRAY_PUSH(binary->segments, (struct segment){(uint32_t)start, (uint32_t)header.p_filesz,
                                                      file + header.p_offset, header.p_flags});
    }
    return binary->segments.count ? NULL : "not a program or a shared library";
}

static const struct segment *find_segment(const struct binary *binary, uint32_t address)
{
    ARRAY_EACH (segment, binary->segments)
        if (address - segment->start < segment->size)
            return segment;
    return NULL;
}

static const char *section_name(const struct binary *binary, const GElf_Shdr *header)
{
    size_t names = 0;
    const char *name = elf_getshdrstrndx(binary->elf, &names) == 0
                           ? elf_strptr(binary->elf, names, header->sh_name)
                           : NULL;
    return name ? name : "";
}

static void add_code_section(struct binary *binary, const GElf_Shdr *header)
{
    const uint32_t start = binary_address(binary, header->sh_addr);
    const struct segment *segment = find_segment(binary, start);
    if (!segment || !(segment->flags & PF_X) ||
        header->sh_size > segment->start + segment->size - start)
        return;
    const char *name = section_name(binary, header);
    const bool is_plt = strncmp(name, ".plt", 4) == 0 || strcmp(name, ".iplt") == 0;
    ARRAY_PUSH(binary->code_sections,
               (struct code_section){start, (uint32_t)header->sh_size, is_plt});
}

static bool has_text_relocations(Elf_Scn *dynamic)
{
    Elf_Data *data = elf_getdata(dynamic, NULL);
    GElf_Dyn entry;
    for (int i = 0; data && gelf_getdyn(data, i, &entry); i++)
        if (entry.d_tag == DT_TEXTREL || (entry.d_tag == DT_FLAGS && entry.d_un.d_val & DF_TEXTREL))
            return true;
    return false;
}

static const char *read_sections(struct binary *binary)
{
    if (!elf_nextscn(binary->elf, NULL))
        return "it has no section table";
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section)) != NULL;) {
        if (!gelf_getshdr(section, &header))
            return "its section table is damaged";
        if (header.sh_type == SHT_DYNAMIC)
            binary->has_text_relocations = has_text_relocations(section);
        if (header.sh_type == SHT_PROGBITS && header.sh_flags & SHF_EXECINSTR)
            add_code_section(binary, &header);
    }
    return NULL;
}

const char *binary_open(struct binary *binary, const char *path)
{
    *binary = (struct binary){.path = path};
    const char *problem = elf_open(path, &binary->elf);
    if (problem)
        return problem;
    GElf_Ehdr header;
    if (!gelf_getehdr(binary->elf, &header))
        return "its ELF header is damaged";
    binary->is_foreign = header.e_machine != elf_machine.number ||
                         header.e_ident[EI_CLASS] != ELFCLASS64 ||
                         header.e_ident[EI_DATA] != ELFDATA2LSB;
    if (binary->is_foreign)
        return elf_machine.foreign_problem;
    if ((problem = read_segments(binary)) != NULL)
        return problem;
    binary->is_fixed = header.e_type == ET_EXEC;
    binary->entry = binary->has_interpreter ? binary_address(binary, header.e_entry) : NO_ADDRESS;
    binary->build_id = elf_build_id(binary->elf);
    return read_sections(binary);
}

void binary_close(struct binary *binary)
{
    elf_end(binary->elf);
    free(binary->segments.items);
    free(binary->code_sections.items);
    free(binary->build_id);
}

uint32_t binary_address(const struct binary *binary, uint64_t elf_address)
{
    const uint64_t address = elf_address - binary->origin;
    return address < binary->span ? (uint32_t)address : NO_ADDRESS;
}

const uint8_t *binary_bytes(const struct binary *binary, uint32_t address, uint32_t *available)
{
    const struct segment *segment = find_segment(binary, address);
    if (available)
        *available = segment ? segment->start + segment->size - address : 0;
    return segment ? segment->bytes + (address - segment->start) : NULL;
}

bool binary_read(const struct binary *binary, uint32_t address, void *value, uint32_t size)
{
    uint32_t available = 0;
    const uint8_t *bytes = binary_bytes(binary, address, &available);
    if (!bytes || available < size)
        return false;
    memcpy(value, bytes, size);
    return true;
}

bool binary_is_writable(const struct binary *binary, uint64_t elf_address, uint32_t size)
{
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(binary->elf, i, &header); i++)
        if (header.p_type == PT_LOAD && header.p_flags & PF_W && elf_address >= header.p_vaddr &&
            elf_address + size <= header.p_vaddr + header.p_memsz)
            return true;
    return false;
}

const struct code_section *binary_code_section(const struct binary *binary, uint32_t address)
{
    ARRAY_EACH (section, binary->code_sections)
        if (address - section->start < section->size)
            return section;
    return NULL;
}

Elf_Scn *binary_section(const struct binary *binary, const char *name, GElf_Shdr *header)
{
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section)) != NULL;)
        if (gelf_getshdr(section, header) && strcmp(section_name(binary, header), name) == 0)
            return section;
    return NULL;
}
