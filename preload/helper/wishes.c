#include "preload/helper/wishes.h"

#include <string.h>

/* A selector may hold commas, and even line ends. */
#define SEPARATOR "\x1e"

void wishes_split(selector_array *selectors, const char *joined, string_array *problems)
{
    char *copy = xstrdup(joined);
    char *rest = NULL;
    for (char *text = strtok_r(copy, SEPARATOR, &rest); text;
         text = strtok_r(NULL, SEPARATOR, &rest))
        selectors_parse(selectors, text, problems);
    free(copy);
}

char *wishes_join(const selector_array *selectors)
{
    byte_array text = {0};
    ARRAY_EACH (selector, *selectors) {
        bytes_append(&text, selector->text, strlen(selector->text), 1);
        bytes_append(&text, SEPARATOR, 1, 1);
    }
    ARRAY_PUSH(text, '\0');
    return (char *)text.items;
}

void wishes_read(struct wishes *wishes, const struct options *options, const char *selectors,
                 const char *steered, string_array *problems)
{
    *wishes = (struct wishes){.points_text = options->txn, .timing = options->timing};
    wishes_split(&wishes->selectors, selectors, problems);
    if (options->args)
        arguments_parse(&wishes->arguments, &wishes->selectors, options->args, problems);
    wishes_split(&wishes->selectors, steered, problems);
    if (options->txn)
        transactions_parse(&wishes->points, options->txn, problems);
}

void wishes_free(struct wishes *wishes)
{
    selectors_free(&wishes->selectors);
    arguments_free(&wishes->arguments);
    transactions_free(&wishes->points);
}
