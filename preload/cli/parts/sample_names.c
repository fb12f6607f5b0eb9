#include "preload/cli/parts/sample_names.h"

#include "patcher/code/regions.h"
#include "runtime/harvest/stacks/code_file.h"

/* Code outside functions is counted at addresses in the ELF header, where no function begins. */
enum {
    ADDRESS_OF_UNKNOWN,
    ADDRESS_OF_PLT,
};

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

static void add_sources(struct obstack *memory, struct sampled_place *place,
                        const code_place_array *found)
{
    ARRAY_EACH (each, *found) {
        Stored__Source *source = PROTO_NEW(memory, source);
        source->function = proto_text(memory, each->is_inlined ? each->function : "", SIZE_MAX);
        source->file = proto_text(memory, each->file ? each->file : "", SIZE_MAX);
        source->line = each->line;
        PROTO_PUSH(memory, place, sources, source);
    }
}

/* As in a probed run, so that the name can be pasted into PROBE_FUNCS. */
static void name_function(struct sampled_place *place, const struct module *module,
                          uint32_t address)
{
    struct region *region = module_region_at(module, address);
    const struct code_section *section = binary_code_section(&module->binary, address);
    if (section && section->is_plt) {
        place->symbol = "[plt]";
        place->function_address = ADDRESS_OF_PLT;
    } else if (region) {
        region = regions_owner_by_name(module, region);
        place->symbol = region->name;
        place->function_address = region->start;
    }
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

static void name_places(struct sampled_run *run, const struct tally_file *file,
                        const struct module *module)
{
    struct code_files files = {0};
    struct code_file *code = code_file_open(&files, file->path, module->binary.build_id);
    HASH_EACH (found, file->places) {
        struct sampled_place *place = &run->places[found->number];
        const uint32_t address = address_of(&module->binary, found->offset);
        if (address == NO_ADDRESS)
            continue;
        name_function(place, module, address);
        if (code)
            add_sources(&run->memory, place,
                        code_file_describe(code, module->binary.origin + address, true));
    }
    code_files_close(&files);
}

static void add_file(struct sampled_run *run, const struct tally_file *file)
{
    const bool is_file = *file->path == '/';
    HASH_EACH (found, file->places)
        run->places[found->number] = (struct sampled_place){
            .function_address = ADDRESS_OF_UNKNOWN, .symbol = is_file ? "[unknown]" : file->path};
    struct sampled_file named = {.file = file, .build_id = file->build_id};
    struct module module;
    const char *problem = is_file ? open_module(&module, file) : NULL;
    if (problem && file->places) {
        ARRAY_PUSH(run->warnings,
                   xasprintf("the samples in %s have no names: %s", file->path, problem));
    } else if (is_file && !problem) {
        name_places(run, file, &module);
        named = (struct sampled_file){file, module.binary.build_id, module.binary.origin, 0};
        ARRAY_EACH (region, module.regions)
            named.function_count += region->kind == REGION_FUNCTION;
    }
    sampled_run_add_file(run, &named);
    if (is_file)
        module_close(&module);
}

/* The first file is the program, which reports expect to be the first module. */
void sample_names_add(struct sampled_run *run)
{
    HASH_EACH (file, run->sampler->tally.files)
        if (file->places || file == run->sampler->tally.files)
            add_file(run, file);
}
