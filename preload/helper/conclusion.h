/* Concludes a run: seals its files, writes its reports and shows its table. */
#ifndef PRELOAD_HELPER_CONCLUSION_H
#define PRELOAD_HELPER_CONCLUSION_H

#include "preload/helper/options.h"

/* `exiting_pid` is the run's first or last process if that is waiting for this, and otherwise 0.
 * The first has already shown the warnings of its start. */
void conclude_run(const struct run_folder *run, const struct options *options, int32_t exiting_pid);

/* Shows the table so far, and leaves the run as it is. */
void conclude_early(const struct run_folder *run, const struct options *options);

/* Shows the table of one profile, if the descriptor is of one. */
void conclude_alone(int descriptor, const struct options *options);

#endif
