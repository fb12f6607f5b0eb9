#include "patcher/stubs/arena_file.h"

#include "patcher/arch/arch.h"

#include <elf.h>
#include <stddef.h>
#include <string.h>

#define NAMES "\0.text\0.eh_frame\0.eh_frame_hdr\0.symtab\0.strtab\0libprobe_stub"

enum section {
    SECTION_TEXT = 1,
    SECTION_FRAMES,
    SECTION_INDEX,
    SECTION_SYMBOLS,
    SECTION_NAMES,
    SECTION_COUNT,
};

/* Addresses are absolute once the fixups are applied, so the file has no load bias. */
struct headers {
    Elf64_Ehdr file;
    Elf64_Phdr segments[2];
    Elf64_Shdr sections[SECTION_COUNT];
    Elf64_Sym symbols[2];
    char names[sizeof NAMES];
};

uint32_t arena_file_begin(struct stubs *stubs, int32_t tls_offset)
{
    bytes_append(&stubs->probes.writer.bytes, NULL, sizeof(struct headers), 1);
    arch_begin_probes(&stubs->probes, tls_offset);
    return writer_here(&stubs->probes.writer);
}

void arena_file_check_size(struct stubs *stubs, struct module *module)
{
    if (writer_here(&stubs->probes.writer) + arch_pending_probe_bytes(&stubs->probes) < ARENA_LIMIT)
        return;
    stubs->patches.count = 0;
    ARRAY_EACH (region, module->regions) {
        region->plan.refusal = region->plan.refusal ? region->plan.refusal : REFUSAL_TOO_LARGE;
        region->plan.style = STYLE_NONE;
        region->plan.hook = NO_HOOK;
    }
}

/* The names are in the order of the sections, and the symbol's comes last. */
static uint32_t name_offset(enum section section)
{
    uint32_t offset = 0;
    for (uint32_t i = 0; i < section; i++)
        offset += (uint32_t)strlen(&NAMES[offset]) + 1;
    return offset;
}

static Elf64_Shdr section_header(enum section section, uint32_t type, uint64_t flags,
                                 uint64_t offset, uint64_t size)
{
    return (Elf64_Shdr){.sh_name = name_offset(section),
                        .sh_type = type,
                        .sh_flags = flags,
                        .sh_addr = flags & SHF_ALLOC ? offset : 0,
                        .sh_offset = offset,
                        .sh_size = size,
                        .sh_addralign = 1};
}

static void fill_sections(struct headers *headers, uint32_t code_start, uint32_t code_size,
                          const struct unwind_info *unwind)
{
    Elf64_Shdr *sections = headers->sections;
    sections[SECTION_TEXT] = section_header(SECTION_TEXT, SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR,
                                            code_start, code_size);
    sections[SECTION_FRAMES] = section_header(SECTION_FRAMES, SHT_PROGBITS, SHF_ALLOC,
                                              unwind->frames, unwind->frames_size);
    sections[SECTION_INDEX] =
        section_header(SECTION_INDEX, SHT_PROGBITS, SHF_ALLOC, unwind->index, unwind->index_size);
    sections[SECTION_SYMBOLS] = section_header(
        SECTION_SYMBOLS, SHT_SYMTAB, 0, offsetof(struct headers, symbols), sizeof headers->symbols);
    sections[SECTION_SYMBOLS].sh_link = SECTION_NAMES;
    sections[SECTION_SYMBOLS].sh_info = 1;
    sections[SECTION_SYMBOLS].sh_entsize = sizeof(Elf64_Sym);
    sections[SECTION_NAMES] = section_header(
        SECTION_NAMES, SHT_STRTAB, 0, offsetof(struct headers, names), sizeof headers->names);
    headers->symbols[1] = (Elf64_Sym){.st_name = name_offset(SECTION_COUNT),
                                      .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                                      .st_shndx = SECTION_TEXT,
                                      .st_value = code_start,
                                      .st_size = code_size};
}

struct unwind_info arena_file_end(struct stubs *stubs, uint32_t code_start)
{
    static const uint32_t addresses[] = {
        offsetof(struct headers, segments[0].p_vaddr),
        offsetof(struct headers, segments[1].p_vaddr),
        offsetof(struct headers, sections[SECTION_TEXT].sh_addr),
        offsetof(struct headers, sections[SECTION_FRAMES].sh_addr),
        offsetof(struct headers, sections[SECTION_INDEX].sh_addr),
        offsetof(struct headers, symbols[1].st_value),
    };
    struct writer *writer = &stubs->probes.writer;
    arch_end_probes(&stubs->probes);
    const uint32_t code_size = writer_here(writer) - code_start;
    const struct unwind_info unwind = unwind_info_write(stubs, code_start);
    const uint32_t size = writer_here(writer);

    struct headers headers;
    memset(&headers, 0, sizeof headers);
    headers.file = (Elf64_Ehdr){
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_EXEC,
        .e_machine = elf_machine.number,
        .e_version = EV_CURRENT,
        .e_phoff = offsetof(struct headers, segments),
        .e_shoff = offsetof(struct headers, sections),
        .e_ehsize = sizeof(Elf64_Ehdr),
        .e_phentsize = sizeof(Elf64_Phdr),
        .e_phnum = COUNT_OF(headers.segments),
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = SECTION_COUNT,
        .e_shstrndx = SECTION_NAMES};
    headers.segments[0] = (Elf64_Phdr){.p_type = PT_LOAD,
                                       .p_flags = PF_R | PF_X,
                                       .p_filesz = size,
                                       .p_memsz = size,
                                       .p_align = elf_machine.page_bytes};
    headers.segments[1] = (Elf64_Phdr){.p_type = PT_GNU_EH_FRAME,
                                       .p_flags = PF_R,
                                       .p_offset = unwind.index,
                                       .p_vaddr = unwind.index,
                                       .p_filesz = unwind.index_size,
                                       .p_memsz = unwind.index_size,
                                       .p_align = 4};
    fill_sections(&headers, code_start, code_size, &unwind);
    memcpy(headers.names, NAMES, sizeof NAMES);
    memcpy(writer->bytes.items, &headers, sizeof headers);
    for (size_t i = 0; i < COUNT_OF(addresses); i++)
        writer_fixup(writer, addresses[i], FIXUP_ARENA_ADDRESS);
    return unwind;
}
