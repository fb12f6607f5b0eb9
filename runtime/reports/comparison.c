#include "runtime/reports/comparison.h"

#include <math.h>

struct entry {
    const struct profile_function *function;
    const char *module; /* what it is matched by */
    enum side side;
};

/* libssl.so.3 is a later build of libssl.so.1.1. */
static int compare_modules(const char *left, const char *right)
{
    const char *suffix = strstr(left, ".so.");
    const char *other = strstr(right, ".so.");
    const size_t length = suffix ? (size_t)(suffix - left) + 3 : strlen(left);
    const size_t other_length = other ? (size_t)(other - right) + 3 : strlen(right);
    return length != other_length ? COMPARE(length, other_length) : memcmp(left, right, length);
}

static int compare_entries(const void *left_item, const void *right_item)
{
    const struct entry *left = left_item;
    const struct entry *right = right_item;
    const int order = strcmp(left->function->name, right->function->name);
    return order ? order : compare_modules(left->module, right->module);
}

/* Builds that are compared are often called app-old and app-new. NULL unless there is just one. */
static const char *only_program(const struct profile *profile)
{
    const char *name = NULL;
    ARRAY_EACH (module, profile->modules) {
        if (strstr((*module)->name, ".so"))
            continue;
        if (name && strcmp(name, (*module)->name) != 0)
            return NULL;
        name = (*module)->name;
    }
    return name;
}

static void add_to(struct measurement *side, const struct profile_function *function)
{
    side->total = side->is_present ? side->total + function->total_ns : function->total_ns;
    side->self = side->is_present ? side->self + function->self_ns : function->self_ns;
    side->is_present = true;
    side->is_estimated |= function->is_estimated;
    side->count += function->calls;
    side->timed += function->timed;
    distribution_merge(&side->durations, &function->durations);
}

void comparison_add_functions(struct comparison *comparison, const struct profile profiles[SIDES])
{
    const char *programs[] = {only_program(&profiles[SIDE_BASE]),
                              only_program(&profiles[SIDE_NEW])};
    ARRAY_OF(struct entry) entries = {0};
    for (enum side side = SIDE_BASE; side < SIDES; side++) {
        ARRAY_EACH (function, profiles[side].called) {
            const char *module = (*function)->module->name;
            if (programs[SIDE_BASE] && programs[SIDE_NEW] && strcmp(module, programs[side]) == 0)
                module = programs[SIDE_NEW];
            if (!(*function)->is_hidden)
                ARRAY_PUSH(entries, (struct entry){*function, module, side});
        }
        ARRAY_EACH (warning, profiles[side].warnings)
            ARRAY_PUSH(comparison->warnings, concat(comparison->names[side], ": ", *warning, NULL));
    }
    ARRAY_SORT(entries, compare_entries);
    const struct measurement absent = {
        .total = NAN, .self = NAN, .durations = {.min = NAN, .max = NAN}};
    ARRAY_EACH (entry, entries) {
        if (entry == entries.items || compare_entries(entry - 1, entry) != 0)
            ARRAY_PUSH(comparison->rows, (struct comparison_row){.kind = "function",
                                                                 .name = entry->function->name,
                                                                 .module = entry->module,
                                                                 .sides = {absent, absent}});
        add_to(&comparison->rows.items[comparison->rows.count - 1].sides[entry->side],
               entry->function);
    }
    free(entries.items);
}

void comparison_free(struct comparison *comparison)
{
    ARRAY_EACH (row, comparison->rows)
        for (int side = 0; side < SIDES; side++)
            free(row->sides[side].durations.bins.items);
    free(comparison->rows.items);
    strings_free(&comparison->warnings);
}
