/* Parses text as a list of selectors, a file of them and PROBE_ARGS, and matches names. */
#include "patcher/plan/arguments.h"
#include "tests/fuzz/fuzz.h"

static void match(const struct selector *selector)
{
    static const char *const symbols[] = {
        "",
        "main",
        "step.isra.0",
        "_ZN2db5Table3getEPKcl",
        "_ZN3BoxISt6vectorIiSaIiEEE3getEv.constprop.0",
        "_ZN1AltERKS_",
        "_Z4nameB5cxx11v",
        "_ZZ4mainENKUlvE_clEv",
        "_RNvCs1234_3app5parse",
    };
    static char library[] = "libssl.so.3";
    selector_covers(selector, &(struct module){.name = library, .other_name = library});
    struct nearest nearest = {.wanted = selector->pattern};
    for (size_t i = 0; i < COUNT_OF(symbols); i++) {
        selector_matches_symbol(selector, symbols[i]);
        nearest_offer(&nearest, symbols[i]);
    }
    free(nearest.best);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = xmemdup(data, size, size + 1);
    selector_array selectors = {0};
    string_array problems = {0};
    selectors_parse(&selectors, text, &problems);
    selectors_parse_lines(&selectors, text, &problems);
    argument_array arguments = {0};
    arguments_parse(&arguments, &selectors, text, &problems);
    arguments_free(&arguments);
    ARRAY_EACH (selector, selectors)
        match(selector);
    ARRAY_EACH (problem, problems)
        free(name_printable(*problem));
    strings_free(&problems);
    selectors_free(&selectors);
    free(text);
    return 0;
}
