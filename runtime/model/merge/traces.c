#include "runtime/model/merge/state.h"

#include "runtime/model/trace_sources.h"
#include "runtime/support/names.h"
#include "runtime/support/paths.h"

#include <fcntl.h>

static uint32_t file_number(struct merge *merge)
{
    struct trace_sources *sources = merge->profile->traces;
    if (!merge->trace_file_number) {
        struct traced_file added = {path_of_descriptor(merge->trace_file.descriptor),
                                    merge->trace_file};
        added.file.descriptor =
            added.file.may_be_replaced ? fcntl(added.file.descriptor, F_DUPFD_CLOEXEC, 0) : -1;
        ARRAY_PUSH(sources->files, added);
        merge->trace_file_number = sources->files.count;
    }
    return merge->trace_file_number;
}

static void add_chunks(struct trace_sources *sources, struct trace_source *trace,
                       const Stored__Thread *thread)
{
    for (size_t i = 0; i < thread->n_trace; i++) {
        Stored__TraceChunk chunk = *thread->trace[i];
        chunk.calls.data =
            chunk.calls.len ? xmemdup(chunk.calls.data, chunk.calls.len, chunk.calls.len) : NULL;
        ARRAY_PUSH(trace->chunks, chunk);
        sources->bytes += chunk.size;
        sources->is_partial |= chunk.sequence != i + 1;
    }
}

void merge_trace(struct merge *merge, const Stored__Thread *thread)
{
    if (!merge->profile->traces)
        merge->profile->traces = xcalloc(1, sizeof(struct trace_sources));
    struct trace_sources *sources = merge->profile->traces;
    sources->is_partial |= !merge->program->is_traced || merge->program->is_trace_cut;
    if (!merge->program->is_traced)
        return;
    char *name = name_printable(thread->name);
    struct trace_source trace = {
        .file = file_number(merge) - 1,
        .thread_name = name,
        .thread = {merge->process.pid, thread->tid, merge->process.command, name},
        .clock = merge_clock(merge),
        .reset_at = merge->program->reset_at};
    add_chunks(sources, &trace, thread);
    for (size_t i = 0; i < thread->n_functions; i++) {
        const uint32_t id = thread->functions[i]->id;
        const struct profile_function *function = merge_function(merge, id);
        if (function)
            ARRAY_PUSH(trace.functions,
                       (struct traced_function){id, function, merge_value_names(merge, id)});
    }
    ARRAY_PUSH(sources->all, trace);
}
