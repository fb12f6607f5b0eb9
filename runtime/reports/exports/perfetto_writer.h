/* Writes threads and their slices as Perfetto trace packets, as they come. */
#ifndef RUNTIME_REPORTS_EXPORTS_PERFETTO_WRITER_H
#define RUNTIME_REPORTS_EXPORTS_PERFETTO_WRITER_H

#include "runtime/profile/trace.h"

#include <stdio.h>

struct perfetto_writer *perfetto_open(FILE *out);

/* The slices that follow are this thread's. Its command and name may be NULL. */
void perfetto_begin_thread(struct perfetto_writer *writer, const struct traced_thread *thread);

/* Calls must come by start time, a caller before its callees. */
void perfetto_write_call(struct perfetto_writer *writer, const struct traced_call *call);

void perfetto_close(struct perfetto_writer *writer);

#endif
