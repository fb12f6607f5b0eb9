/* PROBE_ARGS: FUNCTION(VALUE, ...) entries with semicolons between. Each names its function. */
#ifndef PATCHER_PLAN_ARGUMENTS_H
#define PATCHER_PLAN_ARGUMENTS_H

#include "patcher/plan/selector.h"
#include "patcher/plan/values.h"

struct argument_entry {
    uint32_t selector; /* its index */
    struct value_list values;
};

typedef ARRAY_OF(struct argument_entry) argument_array;

/* Adds each entry's function to the selectors, and a message for each malformed entry. */
void arguments_parse(argument_array *entries, selector_array *selectors, const char *text,
                     string_array *problems);
bool arguments_have_sum(const char *text);
void arguments_apply(const argument_array *entries, const selector_array *selectors,
                     struct module *module);
void arguments_free(argument_array *entries);

#endif
