/* Gets the selectors from PROBE_FUNCS and PROBE_FUNCS_FILE. */
#ifndef PRELOAD_HELPER_SELECTOR_SOURCE_H
#define PRELOAD_HELPER_SELECTOR_SOURCE_H

#include "preload/helper/options.h"

struct selector_source {
    selector_array selectors;
    char *file_text; /* UTF-8, or NULL */
};

/* The file may be a pipe, or be named from a folder that a child has left. So a process that joins
 * a run reads the copy in `joined_run`, if that is given and has one. */
void selector_source_read(struct selector_source *source, const struct options *options,
                          const struct run_folder *joined_run, string_array *problems);
void selector_source_keep(const struct selector_source *source, const struct options *options,
                          const struct run_folder *run);
void selector_source_free(struct selector_source *source);

#endif
