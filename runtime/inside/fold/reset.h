/* Clears a thread's statistics in place, for `probe ctl reset`.
 *
 * The command only writes the moment into the file's header. Each thread notices it at its next
 * fold, and the reader does the same for a thread that has yet to. */
#ifndef RUNTIME_INSIDE_FOLD_RESET_H
#define RUNTIME_INSIDE_FOLD_RESET_H

#include "runtime/inside/fold/fold.h"

/* The events before `ticks` must have been folded. Calls that are open carry on from there. */
void reset_fold(struct fold *fold, uint64_t ticks);

#endif
