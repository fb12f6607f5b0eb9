#include "preload/cli/parts/sample_names.h"

#include "patcher/code/regions.h"
#include "runtime/harvest/stacks/code_file.h"
#include "runtime/support/names.h"

static uint32_t address_of(const struct binary *binary, uint64_t offset)
{
    const uint8_t *contents = (const uint8_t *)elf_rawfile(binary->elf, NULL);
    ARRAY_EACH (segment, binary->segments) {
        const uint64_t within = offset - (uint64_t)(segment->bytes - contents);
        if (within < segment->size)
            return segment->start + (uint32_t)within;
    }
    return NO_ADDRESS;
}

/* As in the other reports, so that it can be pasted into PROBE_FUNCS. */
static char *function_name(const struct module *module, const struct region *region)
{
    if (!region->name)
        return name_of_address(module->binary.origin + region->start, module->name);
    char *demangled = name_demangle(region->name, true);
    return demangled ? demangled : xstrdup(region->name);
}

/* The row's name so far is that of the function that holds the code, which comes last. */
static void add_places(struct samples *samples, struct sample_row *row,
                       const code_place_array *places)
{
    const char *holder = row->place.function;
    row->caller_count = places->count - 1;
    struct sample_place *callers =
        row->caller_count ? samples_add_callers(samples, row->caller_count) : NULL;
    row->callers = callers;
    for (uint32_t i = 0; i <= row->caller_count; i++) {
        const struct code_place *place = &places->items[i];
        *(i ? &callers[i - 1] : &row->place) = (struct sample_place){
            place->is_inlined ? samples_keep(samples, place->function) : holder,
            samples_keep(samples, place->file), place->line};
    }
}

static void name_row(struct samples *samples, struct sample_row *row, const struct module *module,
                     struct code_file *code, uint32_t address)
{
    struct region *region = module_region_at(module, address);
    const struct code_section *section = binary_code_section(&module->binary, address);
    if (section && section->is_plt) {
        row->place.function = "[plt]";
    } else if (region) {
        region = regions_owner_by_name(module, region);
        char *name = function_name(module, region);
        row->place.function = samples_keep(samples, name);
        row->address = region->start;
        free(name);
    }
    if (code)
        add_places(samples, row, code_file_describe(code, module->binary.origin + address, true));
}

static const char *open_module(struct module *module, const struct tally_file *file)
{
    module_open(module, file->path, false);
    const char *found = module->binary.build_id;
    if (!module->problem && *file->build_id && (!found || strcmp(found, file->build_id) != 0))
        module->problem = "it has been replaced by another build";
    module_find_regions(module, true);
    return module->problem;
}

static void add_file(struct samples *samples, const struct tally_file *file)
{
    const bool is_file = *file->path == '/';
    const char *path = samples_keep(samples, file->path);
    struct module module;
    const char *problem = is_file ? open_module(&module, file) : NULL;
    if (problem)
        ARRAY_PUSH(samples->warnings,
                   xasprintf("the samples in %s have no names: %s", path, problem));
    const bool has_names = is_file && !problem;
    struct code_files files = {0};
    struct code_file *code =
        has_names ? code_file_open(&files, file->path, module.binary.build_id) : NULL;
    HASH_EACH (place, file->places) {
        struct sample_row row = {.module = path,
                                 .place.function = is_file ? "[unknown]" : path,
                                 .counts = place->counts};
        const uint32_t address = has_names ? address_of(&module.binary, place->offset) : NO_ADDRESS;
        if (address != NO_ADDRESS)
            name_row(samples, &row, &module, code, address);
        ARRAY_PUSH(samples->lines, row);
    }
    code_files_close(&files);
    if (is_file)
        module_close(&module);
}

void sample_names_add(struct samples *samples)
{
    HASH_EACH (file, samples->sampler->tally.files)
        if (file->places)
            add_file(samples, file);
}
