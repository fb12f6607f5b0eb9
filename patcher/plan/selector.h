/* Selectors: [!]PATTERN[@MODULE], applied left to right. */
#ifndef PATCHER_PLAN_SELECTOR_H
#define PATCHER_PLAN_SELECTOR_H

#include "patcher/code/module.h"
#include "runtime/support/names.h"

enum pattern_kind {
    PATTERN_NAME,
    PATTERN_GLOB,
    PATTERN_ADDRESS,
};

struct selector {
    char *text; /* as written */
    char *pattern;
    char *module; /* or NULL */
    char *key;    /* what every symbol that matches must contain, or NULL */
    enum pattern_kind kind;
    uint64_t address;
    bool removes;
    bool has_matched;
};

typedef ARRAY_OF(struct selector) selector_array;

/* Adds the selectors of a comma-separated list, and a message for each malformed one. Returns
 * whether the list has any entry, even one that adds nothing. */
bool selectors_parse(selector_array *selectors, const char *list, string_array *problems);
/* The same for the text of a file: a list on each line, and comments after #. */
bool selectors_parse_lines(selector_array *selectors, const char *text, string_array *problems);
void selectors_free(selector_array *selectors);

bool selector_covers(const struct selector *selector, const struct module *module);
/* A name also matches the clones that compilers make of it, such as name.isra.0. */
bool selector_matches_symbol(const struct selector *selector, const char *symbol);

#endif
