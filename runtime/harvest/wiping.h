/* What has ended in a journal, and keeps the stack memory of that from staying on disk. */
#ifndef RUNTIME_HARVEST_WIPING_H
#define RUNTIME_HARVEST_WIPING_H

#include "runtime/harvest/journal_file.h"
#include "runtime/harvest/stacks/code_file.h"

/* Whether nothing will write to it again. `is_run_deserted` says that each process of its run has
 * ended, or is in its last moments. */
bool wiping_is_finished(struct journal_file *file, bool is_run_deserted);

/* For one that stays a journal: names the stacks of the processes that have ended, and wipes the
 * copies. */
void wiping_wipe_stacks(struct journal_file *file, struct code_files *code_files);

#endif
