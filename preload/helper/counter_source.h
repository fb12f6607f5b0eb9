/* Gets the counters from PROBE_COUNTERS into the options' settings. */
#ifndef PRELOAD_HELPER_COUNTER_SOURCE_H
#define PRELOAD_HELPER_COUNTER_SOURCE_H

#include "preload/helper/options.h"

/* A file may be a pipe, or be named from a folder that a child has left. So a process that joins a
 * run takes what `joined_run` has kept, if that is given and has kept anything. */
void counter_source_read(struct options *options, const struct run_folder *joined_run,
                         string_array *problems);
void counter_source_keep(const struct options *options, const struct run_folder *run);

#endif
