/* Concludes a run: archives its journals, writes its reports and shows its table. */
#ifndef PRELOAD_HELPER_CONCLUSION_H
#define PRELOAD_HELPER_CONCLUSION_H

#include "preload/helper/options.h"

/* For a command. `exiting_pid` is the process that it was attached to, or 0. */
void conclude_run(const struct run_folder *run, const struct options *options, int32_t exiting_pid);

/* For the run's first or last process, which is waiting for this. The first has already shown the
 * warnings of its start. */
void conclude_at_exit(const struct run_folder *run, const struct options *options, int32_t pid);

/* Shows the table so far, and leaves the run as it is. */
void conclude_early(const struct run_folder *run, const struct options *options);

/* Shows the table of one profile, if the descriptor is of one. */
void conclude_alone(int descriptor, const struct options *options);

#endif
