/* Adds a .probe file to a profile. The file may be damaged, cut off by SIGKILL, or still in use. */
#ifndef RUNTIME_HARVEST_HARVEST_H
#define RUNTIME_HARVEST_HARVEST_H

#include "runtime/model/profile.h"
#include "runtime/model/run_clock.h"

/* Returns NULL, or what is wrong with the file, for the caller to free. */
char *reader_add_file(struct profile *profile, int descriptor, int32_t rank);

/* The same, with its times counted from the start of its run and not from its own. */
char *reader_add_file_of_run(struct profile *profile, int descriptor, int32_t rank,
                             const struct file_start *start);

#endif
