/* A trace's calls in the order in which they began, callers before callees also when times tie.
 *
 * A trace lists calls as they end, and may not fit in memory. So a first pass cuts each thread's
 * time into stretches, and keeps the few calls that cross a cut. The second sorts one stretch at a
 * time, together with the kept calls that begin in it. */
#ifndef RUNTIME_REPORTS_FORMATS_PERFETTO_START_ORDER_H
#define RUNTIME_REPORTS_FORMATS_PERFETTO_START_ORDER_H

#include "runtime/model/trace.h"

struct start_order_visitor {
    /* Comes before a thread's calls. What these two are given is valid during the call. */
    void (*begin_thread)(void *context, const struct traced_thread *thread);
    void (*take)(void *context, const struct traced_call *call);
    void *context;
};

/* Returns NULL, or a message to free. */
char *start_order_visit(const struct profile *profile, const struct start_order_visitor *visitor);

#endif
