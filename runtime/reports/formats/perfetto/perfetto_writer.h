/* Writes threads and their slices as Perfetto trace packets, as they come. */
#ifndef RUNTIME_REPORTS_FORMATS_PERFETTO_PERFETTO_WRITER_H
#define RUNTIME_REPORTS_FORMATS_PERFETTO_PERFETTO_WRITER_H

#include "runtime/model/trace.h"

#include <stdio.h>

struct perfetto_writer *perfetto_open(FILE *out);

/* The slices that follow are this thread's. Its command and name may be NULL. */
void perfetto_begin_thread(struct perfetto_writer *writer, const struct traced_thread *thread);

/* Calls must come by start time, a caller before its callees. */
void perfetto_write_call(struct perfetto_writer *writer, const struct traced_call *call);

/* On the current thread. Instants with one `flow` are joined by arrows, in the order of time. */
void perfetto_write_instant(struct perfetto_writer *writer, const char *name, uint64_t ns,
                            uint64_t flow, bool ends_flow);

/* A track of a process that has had a thread. Its slices take a call's start and values. */
uint64_t perfetto_add_track(struct perfetto_writer *writer, int32_t pid, const char *name);
void perfetto_begin_slice(struct perfetto_writer *writer, uint64_t track, const char *name,
                          const struct traced_call *call);
void perfetto_end_slice(struct perfetto_writer *writer, uint64_t track, uint64_t ns);

void perfetto_close(struct perfetto_writer *writer);

#endif
