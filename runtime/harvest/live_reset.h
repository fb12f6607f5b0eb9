/* `probe ctl reset`, done from outside to a journal that is being written. */
#ifndef RUNTIME_HARVEST_LIVE_RESET_H
#define RUNTIME_HARVEST_LIVE_RESET_H

#include "runtime/harvest/journal_file.h"

/* From now on, readers leave out all that came before. A failure is noted in the file. */
void live_reset(struct journal_file *file);

#endif
