/* What can be done from outside to a .probe file that is being written, without stopping anything.
 * Both note a failure in the file. */
#ifndef RUNTIME_HARVEST_LIVE_FILE_H
#define RUNTIME_HARVEST_LIVE_FILE_H

#include "runtime/harvest/journal_file.h"

/* From now on, readers leave out all that came before. */
void live_file_reset(struct probe_file *file);

/* Fills an empty file with a copy, in which each thread's part is of one moment. */
void live_file_copy(struct probe_file *file, int copy);

#endif
