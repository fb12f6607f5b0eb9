/* What becomes of the calls and transactions that are open when their probes are taken away.
 * Every other thread is stopped, and one whose fold was interrupted by a signal is left alone. */
#ifndef RUNTIME_INSIDE_RECORD_INTERRUPTION_H
#define RUNTIME_INSIDE_RECORD_INTERRUPTION_H

#include <stdbool.h>
#include <stdint.h>

/* Folds what every thread has recorded. None may be halfway through a record. */
void interruption_fold_rings(void);

/* Ends the open calls of the other functions as unfinished, so that no later return is theirs. */
void interruption_cut_calls(bool (*is_probed)(uint32_t function));

/* Gives up the open transactions, and stops sampling the CPU until probes fire again. */
void interruption_pause(void);

/* Gives back descriptors and private memory. A lane stays mapped, as zeros: the TLS of a thread
 * that has ended still leads to it, and so will that of the next thread on its stack. */
void interruption_free_lanes(void);

#endif
