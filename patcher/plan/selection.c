#include "patcher/plan/selection.h"

#include "patcher/elf/lines.h"
#include "patcher/plan/linkage.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct choice {
    const struct selector *selector;
    const char *name; /* that it matched by, or NULL */
    selection_visitor *visit;
    void *context;
};

static void choose(struct module *module, struct region *function, void *context)
{
    (void)module;
    const struct choice *choice = context;
    const struct selector *selector = choice->selector;
    /* Whoever asks for it by name is told why it is skipped. */
    if (function->kind == REGION_OTHER && selector->kind != PATTERN_GLOB && !selector->removes) {
        function->kind = REGION_FUNCTION;
        function->owner = function;
        function->plan.refusal =
            function->plan.refusal ? function->plan.refusal : REFUSAL_NO_CALLER;
    }
    if (function->kind != REGION_FUNCTION)
        return;
    if (!function->name)
        function->name = choice->name;
    choice->visit(function, choice->context);
}

static void choose_by_symbol(struct choice choice, struct module *module)
{
    const struct selector *selector = choice.selector;
    const name_sketch *sketches = selector->key ? symbols_sketches(&module->symbols) : NULL;
    const name_sketch key = sketches ? symbols_sketch(selector->key) : 0;
    ARRAY_EACH (symbol, module->symbols.all) {
        if ((sketches && (sketches[symbol - module->symbols.all.items] & key) != key) ||
            !selector_matches_symbol(selector, symbol->name))
            continue;
        choice.name = symbol->name;
        struct region *region = module_region_at(module, symbol->address);
        if (symbol->type == STT_GNU_IFUNC) {
            linkage_each_implementation(module, symbol->address, choose, &choice);
        } else if (region && region->start == symbol->address) {
            /* Of several aliases, show the one that was asked for. */
            if (!selector->removes && !region->selection.is_named &&
                (!region->name || !selector_matches_symbol(selector, region->name)))
                region->name = symbol->name;
            choose(module, region, &choice);
        }
    }
}

static void choose_by_address_glob(struct choice choice, struct module *module)
{
    const char *pattern = choice.selector->pattern;
    const bool is_everything = strcmp(pattern, "*") == 0;
    ARRAY_EACH (region, module->regions) {
        char address[24];
        if (!is_everything && !region->name)
            snprintf(address, sizeof address, "0x%" PRIx64, module->binary.origin + region->start);
        if (is_everything || (!region->name && fnmatch(pattern, address, 0) == 0))
            choose(module, region, &choice);
    }
}

void selection_each(const struct selector *selector, struct module *module,
                    selection_visitor *visit, void *context)
{
    struct choice choice = {selector, NULL, visit, context};
    if (!selector_covers(selector, module))
        return;
    if (selector->kind == PATTERN_ADDRESS) {
        const uint32_t address = binary_address(&module->binary, selector->address);
        struct region *region = module_region_at(module, address);
        if (region && region->start == address)
            choose(module, region, &choice);
    } else if (strcmp(selector->pattern, "*") == 0 || strncmp(selector->pattern, "0x", 2) == 0) {
        choose_by_address_glob(choice, module);
    } else {
        choose_by_symbol(choice, module);
    }
}

static void select_function(struct region *function, void *context)
{
    struct selector *selector = context;
    selector->has_matched = true;
    function->selection.is_selected = !selector->removes;
    function->selection.is_named =
        !selector->removes && (function->selection.is_named || selector->kind != PATTERN_GLOB);
}

void selection_apply(selector_array *selectors, struct module *module)
{
    ARRAY_EACH (selector, *selectors)
        selection_each(selector, module, select_function, selector);
}

static void offer(struct nearest *nearest, const struct selector *selector, const char *pattern,
                  const char *module)
{
    char *text = xasprintf("%s%s%s%s", selector->removes ? "!" : "", pattern, module ? "@" : "",
                           module ? module : "");
    nearest_offer(nearest, text);
    free(text);
}

/* For a glob, a name's start is compared, and the glob's own end is kept. */
static void offer_name(struct nearest *names, const struct selector *selector, const char *symbol)
{
    char *demangled = name_is_mangled(selector->pattern) ? NULL : name_demangle(symbol, false);
    const char *name = demangled ? demangled : symbol;
    const size_t literal = strcspn(selector->pattern, "*?[");
    if (selector->kind == PATTERN_GLOB && literal && strlen(name) >= literal) {
        char *glob = xasprintf("%.*s*", (int)literal, name);
        nearest_offer(names, glob);
        free(glob);
    } else {
        nearest_offer(names, name);
    }
    free(demangled);
}

static bool has_matching_symbol(const struct selector *selector, const struct module *module)
{
    ARRAY_EACH (symbol, module->symbols.all)
        if (selector_matches_symbol(selector, symbol->name))
            return true;
    return false;
}

static void offer_from_module(struct nearest *nearest, const struct selector *selector,
                              struct module *module)
{
    const bool is_covered = selector_covers(selector, module);
    if (selector->kind == PATTERN_ADDRESS) {
        const struct region *region =
            module_region_at(module, binary_address(&module->binary, selector->address));
        char address[24];
        if (region && region->kind == REGION_FUNCTION) {
            snprintf(address, sizeof address, "0x%" PRIx64, module->binary.origin + region->start);
            offer(nearest, selector, address, module->name);
        }
    } else if (!is_covered) {
        if (has_matching_symbol(selector, module)) {
            offer(nearest, selector, selector->pattern, module->name);
            /* The right name in another module is closer than any other name. */
            nearest->distance = selector->module ? nearest->distance : 0;
        }
    } else {
        struct nearest names = {.wanted = selector->pattern};
        ARRAY_EACH (region, module->regions)
            if (region->name && region->kind == REGION_FUNCTION)
                offer_name(&names, selector, region->name);
        ARRAY_EACH (symbol, module->symbols.all)
            if (symbol->is_exported)
                offer_name(&names, selector, symbol->name);
        if (names.best && names.distance)
            offer(nearest, selector, names.best, selector->module);
        free(names.best);
    }
}

struct nearest selection_nearest(const struct selector *selector, struct module *modules,
                                 uint32_t module_count)
{
    struct nearest nearest = {.wanted = selector->text};
    for (uint32_t i = 0; i < module_count; i++)
        offer_from_module(&nearest, selector, &modules[i]);
    return nearest;
}

char *selection_describe_inlined(const struct selector *selector, const struct module *modules,
                                 uint32_t module_count)
{
    char *text = NULL;
    for (const struct module *module = modules; module < modules + module_count && !text;
         module++) {
        if (selector->kind != PATTERN_NAME || module->problem || module->is_runtime ||
            !selector_covers(selector, module))
            continue;
        struct lines lines;
        lines_open(&lines, &module->binary);
        text = lines_describe_inlined(&lines, selector->pattern);
        lines_close(&lines);
    }
    return text;
}
