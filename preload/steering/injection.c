#include "preload/steering/injection.h"

#include "patcher/elf/relocations.h"
#include "preload/helper/library_build.h"
#include "preload/steering/resident.h"
#include "runtime/inside/system/syscall.h"

#include <string.h>
#include <sys/mman.h>

/* The writable segment's bytes, as they are to be at `base`. */
struct relocating {
    const struct library_file *library;
    uint8_t *data;
    uintptr_t base;
    const struct host *host;
};

static bool add_at(const struct relocating *relocating, uint64_t address, uint64_t value,
                   bool keeps_addend)
{
    const GElf_Phdr *data = &relocating->library->data;
    const uint64_t offset = address - data->p_vaddr;
    uint64_t word = 0;
    if (offset > data->p_filesz - sizeof word)
        return false;
    if (keeps_addend)
        memcpy(&word, relocating->data + offset, sizeof word);
    word += value;
    memcpy(relocating->data + offset, &word, sizeof word);
    return true;
}

/* The one symbol that the library asks for is the loader's state. */
static bool relocate_plain(const struct relocating *relocating, Elf_Data *table)
{
    bool is_known = true;
    GElf_Rela entry;
    for (int i = 0; is_known && gelf_getrela(table, i, &entry); i++) {
        const enum relocation_kind kind = arch_relocation_kind(GELF_R_TYPE(entry.r_info));
        if (kind == RELOCATION_RESOLVED)
            continue; /* it only takes part in the start of a preloaded program */
        const bool is_tls = kind == RELOCATION_THREAD_OFFSET && !GELF_R_SYM(entry.r_info);
        const uint64_t value = is_tls ? (uint64_t)relocating->host->libc->spare_offset
                               : kind == RELOCATION_RELATIVE ? relocating->base
                               : kind == RELOCATION_SYMBOL   ? relocating->host->loader_state
                                                             : 0;
        is_known =
            value && add_at(relocating, entry.r_offset, value + (uint64_t)entry.r_addend, false);
    }
    return is_known;
}

/* An even word is an address, and an odd one a bitmap of the words that follow. */
static bool relocate_packed(const struct relocating *relocating, const Elf_Data *table)
{
    bool is_known = true;
    elf_address_array addresses = relocations_unpack(table);
    ARRAY_EACH (address, addresses)
        is_known &= add_at(relocating, *address, relocating->base, true);
    free(addresses.items);
    return is_known;
}

/* The caller frees it. NULL if a relocation is of a kind that the library is not expected to have.
 */
static uint8_t *relocate(const struct library_file *library, uintptr_t base,
                         const struct host *host)
{
    const GElf_Phdr *data = &library->data;
    const struct relocating relocating = {library, xcalloc(data->p_filesz, 1), base, host};
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(library->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_W)
            memcpy(relocating.data + (segment.p_vaddr - data->p_vaddr),
                   library->bytes + segment.p_offset, segment.p_filesz);
    bool is_known = true;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(library->elf, section)) != NULL;) {
        Elf_Data *table = gelf_getshdr(section, &header) && header.sh_flags & SHF_ALLOC
                              ? elf_getdata(section, NULL)
                              : NULL;
        if (table && header.sh_type == SHT_RELA)
            is_known &= relocate_plain(&relocating, table);
        if (table && header.sh_type == SECTION_TYPE_RELR)
            is_known &= relocate_packed(&relocating, table);
    }
    if (is_known)
        return relocating.data;
    free(relocating.data);
    return NULL;
}

const char *injection_open(struct library_file *library, const char *path)
{
    *library = (struct library_file){0};
    const char *problem = elf_open(path, &library->elf);
    if (problem)
        return problem;
    size_t file_size = 0;
    library->bytes = (const uint8_t *)elf_rawfile(library->elf, &file_size);
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(library->elf, i, &header); i++) {
        if (header.p_type == PT_TLS && header.p_memsz > INJECTED_TLS_BYTES)
            return "it has too many thread-local variables";
        if (header.p_type != PT_LOAD)
            continue;
        library->loaded_size = header.p_offset + header.p_filesz;
        library->span = round_up(header.p_vaddr + header.p_memsz, PAGE_BYTES);
        /* A linker may give the part that is only written to by relocation a segment of its own. */
        if (header.p_flags & PF_W && !library->data.p_filesz)
            library->data = header;
        else if (header.p_flags & PF_W)
            library->data.p_filesz = header.p_vaddr + header.p_filesz - library->data.p_vaddr;
    }
    if (library->loaded_size > file_size || library->loaded_size < LEAST_PAGE_BYTES)
        return "it is damaged";
    if (!library_build_matches(library->bytes))
        return "it is of another build than this command";
    const struct host any_host = {.libc = &(struct host_libc){.spare_offset = 1},
                                  .loader_state = 1};
    uint8_t *data = relocate(library, PAGE_BYTES, &any_host);
    free(data);
    return data ? NULL : "it has a relocation of an unexpected kind";
}

bool injection_is_at(const struct library_file *library, const struct remote *remote,
                     uintptr_t base)
{
    uint8_t page[LEAST_PAGE_BYTES];
    return remote_peek(remote, base, page, sizeof page) == sizeof page &&
           memcmp(page, library->bytes, sizeof page) == 0;
}

static int64_t map_segments(const struct library_file *library, struct borrowed *borrowed,
                            uintptr_t base, uint64_t file)
{
    int64_t result = 0;
    GElf_Phdr header;
    for (int i = 0; result >= 0 && gelf_getphdr(library->elf, i, &header); i++) {
        const uint64_t slack = header.p_vaddr % PAGE_BYTES;
        if (header.p_type == PT_LOAD && !(header.p_flags & PF_W))
            result = BORROWED_SYSTEM_CALL(borrowed, SYS_mmap, base + header.p_vaddr - slack,
                                          header.p_filesz + slack,
                                          PROT_READ | (header.p_flags & PF_X ? PROT_EXEC : 0),
                                          MAP_PRIVATE | MAP_FIXED, file, header.p_offset - slack);
    }
    return result;
}

/* The process writes the file itself: root must not write to what it says is its descriptor. */
static int64_t map_from_memory_file(const struct library_file *library, struct borrowed *borrowed,
                                    uintptr_t base)
{
    struct remote *remote = borrowed->threads->remote;
    const uintptr_t name = base + library->loaded_size;
    if (!remote_write(remote, base, library->bytes, library->loaded_size) ||
        !remote_write(remote, name, INJECTED_NAME, sizeof INJECTED_NAME))
        return BORROWING_FAILED;
    const int64_t file = BORROWED_SYSTEM_CALL(borrowed, SYS_memfd_create, name, MFD_CLOEXEC);
    if (file < 0)
        return file;
    int64_t result =
        BORROWED_SYSTEM_CALL(borrowed, SYS_write, (uint64_t)file, base, library->loaded_size);
    if (result >= 0)
        result = result == (int64_t)library->loaded_size
                     ? map_segments(library, borrowed, base, (uint64_t)file)
                     : -EFBIG;
    BORROWED_SYSTEM_CALL(borrowed, SYS_close, (uint64_t)file);
    return result;
}

int64_t injection_load(const struct library_file *library, struct borrowed *borrowed,
                       const struct host *host)
{
    const int64_t base = borrowing_map(borrowed, library->span);
    if (base < 0)
        return base;
    int64_t result = map_from_memory_file(library, borrowed, (uintptr_t)base);
    uint8_t *data = relocate(library, (uintptr_t)base, host);
    if (result >= 0 &&
        !remote_write(borrowed->threads->remote, (uintptr_t)base + library->data.p_vaddr, data,
                      library->data.p_filesz))
        result = BORROWING_FAILED;
    free(data);
    if (result < 0)
        BORROWED_SYSTEM_CALL(borrowed, SYS_munmap, (uint64_t)base, library->span);
    return result < 0 ? result : base;
}
