/* Spreads independent pieces of work over the cores that the process may use. */
#ifndef RUNTIME_SUPPORT_PARALLEL_H
#define RUNTIME_SUPPORT_PARALLEL_H

#include <stdint.h>

enum {
    PARALLEL_WORKER_LIMIT = 8
};

/* Calls job(context, index, worker) once for each index below `count`, `batch` at a time.
 * No two concurrent calls have the same `worker`; the calling thread is worker 0. */
void parallel_each(uint32_t count, uint32_t batch, void (*job)(void *, uint32_t, uint32_t),
                   void *context);

#endif
