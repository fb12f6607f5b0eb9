#include "runtime/profile/trace_sources.h"

#include "runtime/support/names.h"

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

static int compare_sequences(const void *left, const void *right)
{
    return COMPARE(((const struct chunk_place *)left)->sequence,
                   ((const struct chunk_place *)right)->sequence);
}

static void find_chunks(struct trace_sources *sources, struct trace_source *trace,
                        struct probe_file *file, uint64_t offset)
{
    uint64_t latest = 0;
    struct trace_chunk chunk = {0};
    /* A later chunk lies further into the file, so this ends. */
    for (uint64_t limit = UINT64_MAX; offset; limit = offset, offset = chunk.next) {
        if (offset >= limit || !probe_file_read(file, offset, &chunk, sizeof chunk) ||
            chunk.used > LARGEST_TRACE_CHUNK) {
            probe_file_damaged(file, "a thread's trace is broken");
            return;
        }
        if (chunk.sequence)
            ARRAY_PUSH(trace->chunks, (struct chunk_place){offset, chunk.sequence, chunk.used});
        trace->thread.tid = chunk.sequence > latest ? chunk.tid : trace->thread.tid;
        latest = chunk.sequence > latest ? chunk.sequence : latest;
        sources->bytes += chunk.used;
    }
    ARRAY_SORT(trace->chunks, compare_sequences);
    sources->is_partial |= latest != trace->chunks.count;
}

struct trace_source *trace_sources_add(const struct source *source,
                                       const struct recorder_block *recorder)
{
    const struct profile_header *header = &source->file->header;
    if (!source->profile->traces)
        source->profile->traces = xcalloc(1, sizeof(struct trace_sources));
    struct trace_sources *sources = source->profile->traces;
    sources->is_partial |= header->settings.trace_mode == TRACE_MODE_OFF || header->is_trace_cut;
    if (header->settings.trace_mode == TRACE_MODE_OFF)
        return NULL;
    char *link = xasprintf("/proc/self/fd/%d", source->file->descriptor);
    char *name = xstrndup(recorder->name, sizeof recorder->name);
    struct trace_source *trace = xmalloc(sizeof *trace);
    *trace = (struct trace_source){
        .writer = {.next_chunk = add_last_chunk},
        .path = lrealpath(link),
        .thread_name = name_printable(name),
        .thread = {source->process->pid, recorder->tid, source->command, NULL},
        .started = header->started,
        .ns_per_tick = source->ns_per_tick};
    trace->thread.name = trace->thread_name;
    free(link);
    free(name);
    ARRAY_PUSH(sources->all, trace);
    find_chunks(sources, trace, source->file, recorder->trace);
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
