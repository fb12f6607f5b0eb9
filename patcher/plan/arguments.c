#include "patcher/plan/arguments.h"

#include "patcher/plan/selection.h"

#include <libiberty/safe-ctype.h>
#include <string.h>

static void add_name(struct value_list *values, const char *start, const char *end)
{
    char *name = xcalloc((size_t)(end - start) + 1, 1);
    for (char *to = name; start < end; start++)
        if (!ISSPACE(*start))
            *to++ = *start;
    values->names =
        values->names ? reconcat(values->names, values->names, ",", name, NULL) : xstrdup(name);
    free(name);
}

/* `at` starts on the opening bracket. */
static char *parse_values(struct value_list *values, const char **at)
{
    do {
        const char *start = ++*at;
        if (values->count == VALUE_LIMIT)
            return xasprintf("a function can have at most %d values", VALUE_LIMIT);
        char *problem = value_parse(&values->items[values->count++], at);
        if (problem)
            return problem;
        if (values->items[values->count - 1].is_summed && values->has_sum)
            return xstrdup("only one value of a function can be summed");
        values->has_sum |= values->items[values->count - 1].is_summed;
        add_name(values, start, *at);
    } while (**at == ',');
    if (**at != ')')
        return xstrdup("expected a comma or a closing bracket");
    ++*at;
    *at += strspn(*at, " \t\r\n");
    return **at ? xstrdup("expected a semicolon") : NULL;
}

static void parse_entry(argument_array *entries, selector_array *selectors, const char *text,
                        string_array *problems)
{
    /* The last, because a C++ name may have a parameter list of its own. */
    const char *bracket = strrchr(text, '(');
    const char *at = bracket ? bracket : text + strlen(text);
    struct argument_entry entry = {.selector = selectors->count};
    char *problem = bracket && bracket != text && *text != '!'
                        ? parse_values(&entry.values, &at)
                        : xstrdup("expected a function and its values, such as f(arg1, arg2:str)");
    if (problem) {
        ARRAY_PUSH(*problems, xasprintf("PROBE_ARGS: '%s' is ignored: %s, at %s%s%s", text, problem,
                                        *at ? "'" : "its end", at, *at ? "'" : ""));
        free(problem);
    } else {
        char *function = xstrndup(text, (size_t)(bracket - text));
        selectors_parse(selectors, function, problems);
        free(function);
    }
    for (; entry.selector < selectors->count; entry.selector++) {
        ARRAY_PUSH(*entries, entry);
        entries->items[entries->count - 1].values.names = xstrdup(entry.values.names);
    }
    free(entry.values.names);
}

void arguments_parse(argument_array *entries, selector_array *selectors, const char *text,
                     string_array *problems)
{
    while (*(text += strspn(text, "; \t\r\n"))) {
        char *entry = xstrndup(text, strcspn(text, ";"));
        parse_entry(entries, selectors, entry, problems);
        text += strlen(entry);
        free(entry);
    }
}

bool arguments_have_sum(const char *text)
{
    argument_array entries = {0};
    selector_array selectors = {0};
    string_array problems = {0};
    arguments_parse(&entries, &selectors, text, &problems);
    bool has_sum = false;
    ARRAY_EACH (entry, entries)
        has_sum |= entry->values.has_sum;
    arguments_free(&entries);
    selectors_free(&selectors);
    strings_free(&problems);
    return has_sum;
}

static void give_values(struct region *function, void *values)
{
    function->selection.values = values;
    function->selection.is_named = true;
}

void arguments_apply(const argument_array *entries, const selector_array *selectors,
                     struct module *module)
{
    ARRAY_EACH (entry, *entries)
        selection_each(&selectors->items[entry->selector], module, give_values, &entry->values);
}

void arguments_free(argument_array *entries)
{
    ARRAY_EACH (entry, *entries)
        free(entry->values.names);
    free(entries->items);
}
