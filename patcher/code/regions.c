#include "patcher/code/regions.h"

#include <string.h>

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* How much of a fragment's name is its function's, as in f.cold or f.__part.3. 0 for other names.
 */
static size_t parent_name_length(const char *name)
{
    /* gcc's .part.N is not among them: it is a function, and is called. LLVM's outlined .cold.N are
     * called too, but those of BOLT and gcc 8 are not, and leaving out an entry probe is safe. */
    static const char *const suffixes[] = {".cold", ".warm", ".eh", ".__part"};
    for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
        for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
            if (!starts_with(dot, suffixes[i]))
                continue;
            /* Rust writes a path within a name as a..b..c. */
            const char *rest = dot + strlen(suffixes[i]);
            if (dot > name && dot[-1] != '.' && (!*rest || (*rest == '.' && rest[1] != '.')))
                return (size_t)(dot - name);
        }
    }
    return 0;
}

static bool has_name(const struct region *function, const char *name, size_t length)
{
    for (uint32_t i = 0; length && i < function->finding.symbol_count; i++)
        if (strncmp(function->finding.symbols[i].name, name, length) == 0 &&
            !function->finding.symbols[i].name[length])
            return true;
    return false;
}

bool regions_are_named_alike(const struct region *function, const struct region *fragment)
{
    return fragment->name && has_name(function, fragment->name, parent_name_length(fragment->name));
}

struct region *regions_owner_by_name(const struct module *module, struct region *region)
{
    const size_t length = !region->owner && region->name ? parent_name_length(region->name) : 0;
    if (!length)
        return region->owner ? region->owner : region;
    uint32_t matches = 0;
    ARRAY_EACH (function, module->regions)
        if (has_name(function, region->name, length))
            region->owner = matches++ ? region : function;
    return region->owner = matches ? region->owner : region;
}

/* clang gives the symbols of fragments a size and no type. */
static bool starts_region(const struct symbol *symbol)
{
    return symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC ||
           (symbol->type == STT_NOTYPE && symbol->size && parent_name_length(symbol->name));
}

static enum region_kind kind_for(enum stack_state state)
{
    if (state == STACK_NO_CALLER)
        return REGION_OTHER;
    return state == STACK_IN_FRAME ? REGION_FRAGMENT : REGION_FUNCTION;
}

static struct region *last_region(const struct module *module)
{
    return module->regions.count ? &module->regions.items[module->regions.count - 1] : NULL;
}

/* A region ends where the next one starts, whatever its own size claims. */
static void add_region(struct module *module, const struct frame_entry *extent,
                       bool is_size_guessed)
{
    struct region *last = last_region(module);
    if (last && last->start == extent->start)
        return;
    if (last && region_holds(last, extent->start))
        last->size = extent->start - last->start;
    ARRAY_PUSH(module->regions,
               (struct region){.start = extent->start,
                               .size = extent->size,
                               .finding = {.exception_table = extent->exception_table,
                                           .restates_frame = extent->restates_frame,
                                           .is_size_guessed = is_size_guessed},
                               .kind = (uint8_t)kind_for(extent->first_state),
                               .plan.hook = NO_HOOK});
}

static void add_symbol_region(struct module *module, const struct symbol *symbol)
{
    const struct code_section *section = binary_code_section(&module->binary, symbol->address);
    if (!starts_region(symbol) || section->is_plt)
        return;
    const uint32_t rest = section->start + section->size - symbol->address;
    struct frame_entry extent = {.start = symbol->address,
                                 .size = symbol->size && symbol->size < rest ? symbol->size : rest,
                                 .exception_table = NO_ADDRESS};
    const struct region *last = last_region(module);
    if (last && region_holds(last, symbol->address)) {
        /* A second entry point of hand-written code. It cannot be cut off from a frame or from
         * landing pads, and then stays a mere label. */
        if (last->start == symbol->address || last->finding.exception_table != NO_ADDRESS)
            return;
        extent.first_state = frames_stack_state(&module->frames, symbol->address);
        if (extent.first_state != STACK_UNKNOWN && extent.first_state != STACK_AT_RETURN)
            return;
        if (extent.first_state == STACK_AT_RETURN)
            extent.size = last->start + last->size - symbol->address;
    }
    add_region(module, &extent, !symbol->size);
}

/* Public names before internal aliases: malloc, not __libc_malloc. */
static size_t obscurity(const struct symbol *symbol)
{
    const size_t underscores = strspn(symbol->name, "_");
    return (size_t)(symbol->binding == STB_LOCAL) << 24 | underscores << 16 | strlen(symbol->name);
}

static void choose_name(struct region *region)
{
    const struct symbol *best = NULL;
    for (uint32_t i = 0; i < region->finding.symbol_count; i++) {
        const struct symbol *symbol = &region->finding.symbols[i];
        /* An IFUNC's name stands for its implementations, not for its resolver. */
        if (symbol->type != STT_FUNC && symbol->type != STT_NOTYPE)
            continue;
        if (!best || (symbol->type == STT_FUNC && best->type != STT_FUNC) ||
            (symbol->type == best->type && obscurity(symbol) < obscurity(best)))
            best = symbol;
    }
    region->name = best ? best->name : NULL;
}

static void classify_by_name(struct region *region, bool is_first)
{
    if (region->kind == REGION_FUNCTION && parent_name_length(region->name))
        region->kind = REGION_FRAGMENT;
    /* These are one blob of JIT output, which the first of them stands for. */
    if (starts_with(region->name, "Builtins_")) {
        region->plan.refusal = REFUSAL_V8_BUILTIN;
        if (!is_first && region[-1].plan.refusal == REFUSAL_V8_BUILTIN)
            region->kind = REGION_OTHER;
    }
    if (starts_with(region->name + (region->name[0] == '_'), "SafeFetch"))
        region->plan.refusal = REFUSAL_KNOWN_BY_ADDRESS;
}

static enum refusal module_refusal(const struct module *module)
{
    const struct binary *binary = &module->binary;
    GElf_Shdr header;
    if (binary_section(binary, ".note.go.buildid", &header) ||
        binary_section(binary, ".go.buildinfo", &header) ||
        binary_section(binary, ".gopclntab", &header))
        return REFUSAL_GO;
    if (module->symbols.is_mono_image)
        return REFUSAL_MONO;
    return binary->has_text_relocations ? REFUSAL_TEXT_RELOCATIONS : REFUSAL_NONE;
}

static void describe_regions(struct module *module)
{
    const enum refusal refusal = module_refusal(module);
    uint32_t next_symbol = 0;
    const struct symbol *symbols = module->symbols.all.items;
    ARRAY_EACH (region, module->regions) {
        while (next_symbol < module->symbols.all.count &&
               symbols[next_symbol].address <= region->start) {
            if (symbols[next_symbol].address == region->start &&
                region->finding.symbol_count++ == 0)
                region->finding.symbols = &symbols[next_symbol];
            next_symbol++;
        }
        choose_name(region);
        region->plan.refusal = (uint8_t)refusal;
        if (region->name)
            classify_by_name(region, region == module->regions.items);
        else if (region->finding.restates_frame && region->kind == REGION_FUNCTION)
            region->kind = REGION_FRAGMENT;
        if (region->start == module->binary.entry)
            region->kind = REGION_OTHER;
        if (region->kind == REGION_FUNCTION)
            region->owner = region;

        const struct code_section *section = binary_code_section(&module->binary, region->start);
        uint32_t limit = section->start + section->size;
        if (region < last_region(module) && region[1].start < limit)
            limit = region[1].start;
        if (region->start + region->size > limit)
            region->size = limit - region->start;
        region->gap = limit - (region->start + region->size);
    }
}

void regions_find(struct module *module)
{
    uint32_t next_symbol = 0;
    const uint32_t symbol_count = module->symbols.all.count;
    const struct symbol *symbols = module->symbols.all.items;
    ARRAY_EACH (frame, module->frames.all) {
        while (next_symbol < symbol_count && symbols[next_symbol].address < frame->start)
            add_symbol_region(module, &symbols[next_symbol++]);
        add_region(module, frame, false);
    }
    while (next_symbol < symbol_count)
        add_symbol_region(module, &symbols[next_symbol++]);
    describe_regions(module);
}

struct code_bytes regions_measure(const struct module *module)
{
    struct code_bytes bytes = {0};
    ARRAY_EACH (section, module->binary.code_sections)
        bytes.all += section->is_plt ? 0 : section->size;
    ARRAY_EACH (region, module->regions) {
        if (region->kind == REGION_LINKAGE)
            bytes.all -= region->size;
        else
            bytes.in_regions += region->size;
        const struct region *next = module_region_after(module, region);
        bytes.all -= next ? next->start - (region->start + region->size) : 0;
    }
    return bytes;
}
