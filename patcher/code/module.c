#include "patcher/code/module.h"

#include "patcher/code/regions.h"
#include "patcher/libc/libc.h"
#include "runtime/support/paths.h"

#include <fnmatch.h>
#include <string.h>
#include <uthash.h>

enum {
    BLOCK_SHIFT = 8,
    /* For a few names, a search costs less than building the index. */
    LOOKUPS_BEFORE_INDEXING = 40,
};

struct export
{
    const struct symbol *symbol;
    struct export *other_version;
    UT_hash_handle hh;
};

static bool matches_any(const char *const *globs, const char *name)
{
    while (*globs && fnmatch(*globs, name, 0) != 0)
        globs++;
    return *globs != NULL;
}

static bool is_runtime_library(const char *name)
{
    static const char *const compiler_globs[] = {"libstdc++.so*", "libgcc_s.so*", "libc++.so*",
                                                 "libc++abi.so*", NULL};
    return matches_any(libc_module_globs, name) || matches_any(compiler_globs, name);
}

void module_open_from(struct module *module, const char *path, const char *file, bool is_executable)
{
    char *real_path = path_resolve(path);
    *module = (struct module){.name = xstrdup(lbasename(path)),
                              .other_name = xstrdup(lbasename(real_path)),
                              .is_executable = is_executable};
    free(real_path);
    module->is_runtime = is_runtime_library(module->name);
    module->problem = binary_open(&module->binary, file);
    module->binary.path = path;
}

void module_open(struct module *module, const char *path, bool is_executable)
{
    module_open_from(module, path, path, is_executable);
}

void module_find_regions(struct module *module, bool use_debug_file)
{
    if (module->problem)
        return;
    GElf_Shdr header;
    module->has_markers = binary_section(&module->binary, ".note.stapsdt", &header) != NULL;
    symbols_read(&module->symbols, &module->binary, use_debug_file);
    frames_read(&module->frames, &module->binary);
    regions_find(module);
    if (!module->regions.count)
        return;

    const struct region *last = &module->regions.items[module->regions.count - 1];
    const uint32_t block_count = ((last->start + last->size) >> BLOCK_SHIFT) + 1;
    module->first_region_of_block = xmalloc(block_count * sizeof(uint32_t));
    const struct region *region = module->regions.items;
    for (uint32_t block = 0; block < block_count; block++) {
        while (region < last && region->start + region->size <= block << BLOCK_SHIFT)
            region++;
        module->first_region_of_block[block] = (uint32_t)(region - module->regions.items);
    }
}

void module_close(struct module *module)
{
    ARRAY_EACH (region, module->regions)
        free(region->code);
    free(module->regions.items);
    free(module->first_region_of_block);
    HASH_CLEAR(hh, module->exports);
    free(module->export_storage);
    free(module->point_sites.items);
    free(module->slots.items);
    free(module->slot_bytes);
    free(module->name);
    free(module->other_name);
    relocations_free(&module->relocations);
    frames_free(&module->frames);
    symbols_free(&module->symbols);
    binary_close(&module->binary);
}

const struct relocations *module_relocations(struct module *module)
{
    if (!module->has_relocations)
        relocations_read(&module->relocations, &module->binary);
    module->has_relocations = true;
    return &module->relocations;
}

struct region *module_region_from(const struct module *module, uint32_t address)
{
    if (!module->regions.count)
        return module->regions.items;
    struct region *end = module->regions.items + module->regions.count;
    if (address >= end[-1].start + end[-1].size)
        return end;
    struct region *region =
        module->regions.items + module->first_region_of_block[address >> BLOCK_SHIFT];
    while (region->start + region->size <= address)
        region++;
    return region;
}

struct region *module_region_at(const struct module *module, uint32_t address)
{
    if (!module->regions.count)
        return NULL;
    struct region *region = module_region_from(module, address);
    const bool exists = region < module->regions.items + module->regions.count;
    return exists && region->start <= address ? region : NULL;
}

struct region *module_region_after(const struct module *module, const struct region *region)
{
    const uint32_t cache_line = 64;
    const uint32_t index = (uint32_t)(region - module->regions.items) + 1;
    if (index == module->regions.count)
        return NULL;
    struct region *next = &module->regions.items[index];
    const uint32_t distance = next->start - (region->start + region->size);
    const bool is_alignment = distance < cache_line && distance < (next->start & -next->start);
    return is_alignment && binary_code_section(&module->binary, region->start) ==
                               binary_code_section(&module->binary, next->start)
               ? next
               : NULL;
}

static void index_exports(struct module *module)
{
    struct export *next = xcalloc(module->symbols.all.count + 1, sizeof *next);
    module->export_storage = next;
    ARRAY_EACH (symbol, module->symbols.all) {
        if (!symbol->is_exported)
            continue;
        struct export *first = NULL;
        HASH_FIND_STR(module->exports, symbol->name, first);
        next->symbol = symbol;
        if (first) {
            next->other_version = first->other_version;
            first->other_version = next;
        } else {
            HASH_ADD_KEYPTR(hh, module->exports, symbol->name, strlen(symbol->name), next);
        }
        next++;
    }
}

bool module_each_export(struct module *module, const char *name,
                        void (*visit)(struct module *, const struct symbol *, void *),
                        void *context)
{
    if (module->export_lookups++ < LOOKUPS_BEFORE_INDEXING) {
        bool is_found = false;
        ARRAY_EACH (symbol, module->symbols.all) {
            if (symbol->is_exported && symbol->name[0] == name[0] && symbol->name[1] == name[1] &&
                strcmp(symbol->name, name) == 0) {
                visit(module, symbol, context);
                is_found = true;
            }
        }
        return is_found;
    }
    if (!module->export_storage)
        index_exports(module);
    struct export *first = NULL;
    HASH_FIND_STR(module->exports, name, first);
    for (const struct export *export = first; export; export = export->other_version)
        visit(module, export->symbol, context);
    return first != NULL;
}

void module_pin(const struct module *module, uint32_t address, uint16_t marks)
{
    struct region *region = module_region_at(module, address);
    if (!region) {
        region = module_region_from(module, address);
        if (region > module->regions.items &&
            address - (region[-1].start + region[-1].size) < region[-1].gap)
            region[-1].gap = 0;
        return;
    }
    if (!region->code)
        return;
    struct instruction *instruction = region_instruction_at(region, address);
    if (instruction->address == address || marks & MARK_DATA)
        instruction->marks |= marks;
    else if (marks & MARK_ROOT)
        instruction->traits |= TRAIT_IMMOVABLE;
}

bool module_is_jump_slot(struct module *module, uint32_t slot)
{
    const struct import *import = relocations_import(module_relocations(module), slot);
    return import && import->is_jump_slot;
}
