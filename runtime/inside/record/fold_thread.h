/* A lane's answers to its fold. */
#ifndef RUNTIME_INSIDE_RECORD_FOLD_THREAD_H
#define RUNTIME_INSIDE_RECORD_FOLD_THREAD_H

#include "runtime/inside/fold/fold.h"

extern const struct fold_thread fold_thread __attribute__((visibility("hidden")));

struct lane;

/* For a stay in the slow path that was long enough for a context switch. The thread's clock stood
 * still meanwhile, so that wait is no part of any call. */
void fold_thread_skip_visit(struct lane *lane, uint64_t start, uint64_t end);

#endif
