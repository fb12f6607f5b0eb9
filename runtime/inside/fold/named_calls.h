/* What is folded for named functions alone: the slowest calls, and the calls inside those. */
#ifndef RUNTIME_INSIDE_FOLD_NAMED_CALLS_H
#define RUNTIME_INSIDE_FOLD_NAMED_CALLS_H

#include "runtime/inside/fold/fold.h"

/* Sets up new statistics, named or not. */
void named_calls_begin(struct fold *fold, heap_ref stats);

void named_calls_clear(struct fold *fold, heap_ref stats);

/* For a call that has just been put on the stack, at a live event. */
void named_calls_open(struct fold *fold);

/* Notes calls that have ended inside the named function whose statistics are `anchor`. */
void named_calls_add_inner(struct fold *fold, heap_ref anchor, heap_ref node, uint64_t calls,
                           int64_t time);

/* For a call that has just been taken off the stack. */
void named_calls_close(struct fold *fold, const struct call_frame *frame, int64_t duration,
                       bool is_recursive);

#endif
