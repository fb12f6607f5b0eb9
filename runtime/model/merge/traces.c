#include "runtime/model/trace_sources.h"

#include "runtime/support/names.h"
#include "runtime/support/paths.h"

enum {
    LAST_CHUNK_BYTES = 4096
};

static uint32_t add_last_chunk(struct trace_writer *writer)
{
    struct trace_source *trace = (struct trace_source *)writer;
    writer->chunk = xcalloc(1, LAST_CHUNK_BYTES);
    writer->chunk->tid = trace->thread.tid;
    ARRAY_PUSH(trace->last_chunks, writer->chunk);
    return LAST_CHUNK_BYTES;
}

static void add_chunks(struct trace_sources *sources, struct trace_source *trace,
                       const chunk_place_array *places)
{
    uint64_t latest = 0;
    ARRAY_EACH (place, *places) {
        if (!place->sequence)
            continue;
        ARRAY_PUSH(trace->chunks, *place);
        trace->thread.tid = place->tid;
        latest = place->sequence;
        sources->bytes += place->used;
    }
    sources->is_partial |= latest != trace->chunks.count;
}

struct trace_source *trace_sources_add(const struct source *source,
                                       const struct recorder_copy *copy)
{
    const struct recorder_block *recorder = &copy->recorder;
    const struct profile_header *header = &source->file->header;
    if (!source->profile->traces)
        source->profile->traces = xcalloc(1, sizeof(struct trace_sources));
    struct trace_sources *sources = source->profile->traces;
    sources->is_partial |= header->settings.trace_mode == TRACE_MODE_OFF || header->is_trace_cut;
    if (header->settings.trace_mode == TRACE_MODE_OFF)
        return NULL;
    char *name = xstrndup(recorder->name, sizeof recorder->name);
    struct trace_source *trace = xmalloc(sizeof *trace);
    *trace = (struct trace_source){
        .writer = {.next_chunk = add_last_chunk},
        .path = path_of_descriptor(source->file->descriptor),
        .thread_name = name_printable(name),
        .thread = {source->process->pid, recorder->tid, source->command, NULL},
        .started = source_started(source),
        .reset_at = header->reset_at,
        .ns_per_tick = source->ns_per_tick};
    trace->thread.name = trace->thread_name;
    free(name);
    ARRAY_PUSH(sources->all, trace);
    add_chunks(sources, trace, &copy->trace_chunks);
    return trace;
}

void trace_source_add_function(struct trace_source *trace, const struct source *source, uint32_t id)
{
    const struct profile_function *function = source_function(source, id, &(enum probe_style){0});
    if (function)
        ARRAY_PUSH(trace->functions,
                   (struct traced_function){id, function, value_reader_names(source, id)});
}

void trace_sources_free(struct trace_sources *sources)
{
    if (!sources)
        return;
    ARRAY_EACH (trace, sources->all) {
        ARRAY_EACH (chunk, (*trace)->last_chunks)
            free(*chunk);
        free((*trace)->last_chunks.items);
        free((*trace)->chunks.items);
        free((*trace)->functions.items);
        free((*trace)->path);
        free((*trace)->thread_name);
        free(*trace);
    }
    free(sources->all.items);
    free(sources);
}
