/* Analyses an ELF file, plans its probes and writes their stubs. */
#include "patcher/stubs/catalog_builder.h"
#include "patcher/stubs/image_builder.h"
#include "tests/fuzz/fuzz.h"

#include <unistd.h>

static void plan_file(const char *path, const char *list, enum timing timing)
{
    static const struct hook_target hooks[] = {{"*", "basket_fill", HOOK_REPLACES},
                                               {"*", "blend", HOOK_WATCHES}};
    selector_array selectors = {0};
    string_array no_warnings = {0};
    selectors_parse(&selectors, list, &no_warnings);
    struct plan plan = {.selectors = &selectors,
                        .timing = timing,
                        .hooks = hooks,
                        .hook_count = COUNT_OF(hooks),
                        .next_id = 1};
    plan_add_module(&plan, path, true);
    plan_make(&plan);
    if (!plan.modules.items->problem)
        free(image_of_module(&plan, plan.modules.items, (struct image_target){.has_tsc = true}));
    free(catalog_of_notes(&plan, &no_warnings));
    plan_free(&plan);
    selectors_free(&selectors);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const int file = fuzz_file(data, size);
    char *path = xasprintf("/proc/self/fd/%d", file);
    plan_file(path, "*", TIMING_AUTO);
    /* With few functions selected, the rest of the code is searched and not decoded. */
    plan_file(path, "main,blend,scramble,0x1100,misspelt", TIMING_ALL);
    free(path);
    close(file);
    return 0;
}
