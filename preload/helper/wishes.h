/* What is to be probed, parsed from the options. All zeros asks for nothing, as in a pause. */
#ifndef PRELOAD_HELPER_WISHES_H
#define PRELOAD_HELPER_WISHES_H

#include "preload/helper/options.h"

struct wishes {
    selector_array selectors;
    argument_array arguments;
    point_array points;
    const char *points_text; /* or NULL */
    enum timing timing;
};

/* `selectors` are the run's own and `steered` those of `probe ctl`, joined. */
void wishes_read(struct wishes *wishes, const struct options *options, const char *selectors,
                 const char *steered, string_array *problems);
void wishes_free(struct wishes *wishes);

/* Between an array and one text. The caller frees the text. */
void wishes_split(selector_array *selectors, const char *joined, string_array *problems);
char *wishes_join(const selector_array *selectors);

#endif
