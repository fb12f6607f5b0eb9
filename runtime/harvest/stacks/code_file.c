#include "runtime/harvest/stacks/code_file.h"

#include "runtime/harvest/stacks/source_scopes.h"
#include "runtime/support/elf_file.h"
#include "runtime/support/hash.h"
#include "runtime/support/names.h"

#include <elfutils/libdwfl.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

struct described {
    uint64_t address;
    code_place_array places;
    UT_hash_handle hh;
};

struct code_symbol {
    uint32_t start; /* from the module's */
    uint32_t size;
    const char *name;
    bool is_global;
};

struct code_file {
    char *key;
    Dwfl *session;
    Dwfl_Module *module; /* NULL if it cannot be used */
    Elf *elf;
    ARRAY_OF(struct code_symbol) symbols; /* by address, once one is asked for */
    Dwarf_Addr start;
    struct indexed_unit *units;
    struct described *described;
    UT_hash_handle hh;
};

static bool has_build_id(Elf *elf, const char *wanted)
{
    char *found = elf_build_id(elf);
    const bool is_same = strcmp(found ? found : "", wanted ? wanted : "") == 0;
    free(found);
    return is_same;
}

/* libdw's own search ends by loading a network client, which takes longer than a whole report. */
static int find_debug_file(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
                           const char *path, const char *link, GElf_Word crc, char **found)
{
    (void)user, (void)name, (void)base, (void)link, (void)crc;
    Dwarf_Addr bias = 0;
    dwfl_module_info(module, NULL, NULL, NULL, &bias, NULL, NULL, NULL);
    /* Once it has the DWARF, it asks for the part that is shared, which it can find by itself. */
    if (bias != (Dwarf_Addr)-1)
        return -1;
    *found = debug_file_find(dwfl_module_getelf(module, &bias), path);
    return *found ? open(*found, O_RDONLY | O_CLOEXEC) : -1;
}

static void load(struct code_file *file, const char *path, const char *build_id)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = find_debug_file};
    struct stat status;
    const int descriptor = stat(path, &status) == 0 && S_ISREG(status.st_mode)
                               ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                               : -1;
    file->session = descriptor < 0 ? NULL : dwfl_begin(&callbacks);
    Dwfl_Module *module =
        file->session ? dwfl_report_elf(file->session, path, path, descriptor, 0, true) : NULL;
    if (!module && descriptor >= 0)
        close(descriptor);
    if (!module || dwfl_report_end(file->session, NULL, NULL) != 0)
        return;
    file->elf = dwfl_module_getelf(module, &(GElf_Addr){0});
    file->module = file->elf && has_build_id(file->elf, build_id) ? module : NULL;
}

struct code_file *code_file_open(struct code_files *files, const char *path, const char *build_id)
{
    char *key = concat(build_id ? build_id : "", " ", path, NULL);
    struct code_file *file = NULL;
    HASH_FIND_STR(files->by_key, key, file);
    if (file) {
        free(key);
    } else {
        file = xcalloc(1, sizeof *file);
        file->key = key;
        HASH_ADD_KEYPTR(hh, files->by_key, key, strlen(key), file);
        load(file, path, build_id);
    }
    return file->module ? file : NULL;
}

void code_files_close(struct code_files *files)
{
    HASH_EACH (file, files->by_key) {
        HASH_EACH (known, file->described) {
            ARRAY_EACH (place, known->places)
                free(place->function);
            free(known->places.items);
        }
        HASH_FREE_ALL(file->described);
        source_scopes_forget(&file->units);
        dwfl_end(file->session);
        free(file->symbols.items);
        free(file->key);
    }
    HASH_FREE_ALL(files->by_key);
}

bool code_file_read(const struct code_file *file, uint64_t address, void *data, size_t size)
{
    size_t length = 0;
    const char *bytes = elf_rawfile(file->elf, &length);
    GElf_Phdr header;
    for (int i = 0; bytes && gelf_getphdr(file->elf, i, &header); i++) {
        const uint64_t offset = header.p_offset + (address - header.p_vaddr);
        if (header.p_type != PT_LOAD || address - header.p_vaddr >= header.p_filesz ||
            offset > length || size > length - offset)
            continue;
        memcpy(data, bytes + offset, size);
        return true;
    }
    return false;
}

uint64_t code_file_unwind_index(const struct code_file *file)
{
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(file->elf, i, &header); i++)
        if (header.p_type == PT_GNU_EH_FRAME)
            return header.p_vaddr;
    return 0;
}

uint64_t code_file_entry(const struct code_file *file)
{
    GElf_Ehdr header;
    return gelf_getehdr(file->elf, &header) ? header.e_entry : 0;
}

static char *readable_name(const char *symbol)
{
    if (!symbol)
        return NULL;
    char *bare = xstrndup(symbol, strcspn(symbol, "@"));
    char *demangled = name_demangle(bare, true);
    if (demangled)
        free(bare);
    return demangled ? demangled : bare;
}

/* libdw would go through every symbol for each address. */
static void index_symbols(struct code_file *file)
{
    dwfl_module_info(file->module, NULL, &file->start, NULL, NULL, NULL, NULL, NULL);
    ARRAY_PUSH(file->symbols, (struct code_symbol){0});
    for (int i = 1, count = dwfl_module_getsymtab(file->module); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address = 0;
        const char *name =
            dwfl_module_getsym_info(file->module, i, &symbol, &address, NULL, NULL, NULL);
        if (name && symbol.st_size && symbol.st_shndx != SHN_UNDEF &&
            GELF_ST_TYPE(symbol.st_info) != STT_TLS)
            ARRAY_PUSH(file->symbols,
                       (struct code_symbol){(uint32_t)(address - file->start),
                                            (uint32_t)symbol.st_size, name,
                                            GELF_ST_BIND(symbol.st_info) == STB_GLOBAL});
    }
    ARRAY_SORT_BY(file->symbols, start);
}

static const char *symbol_at(struct code_file *file, uint64_t address)
{
    if (!file->symbols.count)
        index_symbols(file);
    const uint64_t wanted = address - file->start;
    const struct code_symbol *found = file->symbols.items;
    for (uint32_t count = file->symbols.count; count > 1; count -= count / 2)
        found += found[count / 2].start <= wanted ? count / 2 : 0;
    while (!found->is_global && found > file->symbols.items + 1 && found[-1].start == found->start)
        found--;
    return wanted - found->start < found->size ? found->name : NULL;
}

const code_place_array *code_file_describe(struct code_file *file, uint64_t address,
                                           bool with_sources)
{
    struct described *known = NULL;
    HASH_FIND(hh, file->described, &address, sizeof address, known);
    if (known)
        return &known->places;
    known = xcalloc(1, sizeof *known);
    known->address = address;
    HASH_ADD(hh, file->described, address, sizeof address, known);
    Dwarf *dwarf = with_sources ? dwfl_module_getdwarf(file->module, &(Dwarf_Addr){0}) : NULL;
    source_scope_array scopes = source_scopes_at(dwarf, &file->units, address);
    ARRAY_EACH (scope, scopes) {
        const bool is_inlined = scope + 1 < scopes.items + scopes.count;
        const char *symbol = !is_inlined     ? symbol_at(file, address)
                             : scope->symbol ? scope->symbol
                                             : "?";
        ARRAY_PUSH(known->places, (struct code_place){readable_name(symbol), scope->file,
                                                      scope->line, is_inlined});
    }
    free(scopes.items);
    return &known->places;
}
