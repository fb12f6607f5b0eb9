#include "runtime/model/trace.h"

#include "runtime/inside/journal/trace_format.h"
#include "runtime/model/profile.h"
#include "runtime/model/trace_sources.h"
#include "runtime/support/progress.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    BATCH_CALLS = 512
};

struct pass {
    const struct trace_visitor *visitor;
    const struct trace_source *source;
    struct traced_thread thread;
    const struct traced_function **by_id;
    uint8_t *buffer;
    struct call_values stored_values;
    struct progress progress;
    uint32_t call_count;
    uint32_t value_count;
    struct traced_call calls[BATCH_CALLS];
    struct call_value values[BATCH_CALLS * VALUE_LIMIT];
};

enum trace_extent trace_extent_of(const struct profile *profile)
{
    if (!profile->traces || !profile->traces->all.count)
        return TRACE_NONE;
    return profile->traces->is_partial ? TRACE_PART : TRACE_WHOLE;
}

static void hand_over(struct pass *pass)
{
    if (pass->call_count)
        pass->visitor->take(pass->visitor->context, &pass->thread, pass->calls, pass->call_count);
    call_values_free(pass->values, pass->value_count);
    pass->call_count = pass->value_count = 0;
}

static inline uint64_t take_field(const uint8_t **at, uint32_t control, enum trace_field field,
                                  uint64_t before)
{
    const uint32_t width = trace_widths[field][control >> 2 * field & 3];
    uint64_t word = 0;
    memcpy(&word, *at, sizeof word);
    *at += width;
    return width ? word & UINT64_MAX >> (64 - 8 * width) : before;
}

static const uint8_t *take_values(const uint8_t *at, struct call_values *values)
{
    struct trace_values header;
    memcpy(&header, at, sizeof header);
    at += sizeof header;
    values->known = header.known;
    values->is_text = header.is_text;
    values->is_cut = header.is_cut;
    for (uint32_t known = header.known; known; known &= known - 1, at += sizeof(int64_t))
        memcpy(&values->numbers[__builtin_ctz(known)], at, sizeof(int64_t));
    const uint32_t size = header.text_size < VALUE_TEXT_BYTES ? header.text_size : VALUE_TEXT_BYTES;
    memcpy(values->text, at, size);
    return at + size;
}

/* A whole record can be read from any place before `size`. */
static void decode(struct pass *pass, const Stored__TraceChunk *chunk)
{
    const struct trace_source *source = pass->source;
    const struct profile_function *only = pass->visitor->only;
    pass->thread.tid = chunk->tid;
    uint64_t key = 0;
    uint64_t end = 0;
    uint64_t hidden = 0;
    for (const uint8_t *at = pass->buffer, *last = at + chunk->size; at < last;) {
        const uint32_t control = *at++;
        key = take_field(&at, control, TRACE_KEY, key);
        end += take_field(&at, control, TRACE_END, 0);
        const uint64_t ticks = take_field(&at, control, TRACE_DURATION, 0);
        hidden = take_field(&at, control, TRACE_HIDDEN, hidden);
        if (key & TRACE_HAS_VALUES)
            at = take_values(at, &pass->stored_values);
        const struct traced_function *function =
            pass->by_id[(key >> TRACE_FLAG_BITS) % FUNCTION_ID_LIMIT];
        const int64_t span = (int64_t)(ticks + hidden);
        const uint64_t start = span > 0 ? end - (uint64_t)span : end;
        if (!function || (only && function->function != only) || start < source->reset_at)
            continue;
        pass->calls[pass->call_count++] = (struct traced_call){
            .function = function->function,
            .start_ns = tick_clock_ns(&source->clock, start),
            .end_ns = tick_clock_ns(&source->clock, end),
            .ns = (double)(int64_t)(ticks & INT64_MAX) * source->clock.ns_per_tick,
            .end = key & TRACE_UNWOUND      ? TRACED_UNWOUND
                   : key & TRACE_UNFINISHED ? TRACED_UNFINISHED
                                            : TRACED_RETURNED,
            .value_count = function->names.count,
            .values = pass->values + pass->value_count};
        if (function->names.count)
            call_values_read(key & TRACE_HAS_VALUES ? &pass->stored_values : NULL, &function->names,
                             pass->values + pass->value_count);
        pass->value_count += function->names.count;
        if (pass->call_count == BATCH_CALLS)
            hand_over(pass);
    }
    hand_over(pass);
}

static bool decode_chunks(struct pass *pass, const struct trace_file *file)
{
    ARRAY_EACH (chunk, pass->source->chunks) {
        const enum chunk_outcome outcome = trace_file_load(file, chunk, pass->buffer);
        if (outcome == CHUNK_FAILED)
            return false;
        if (outcome == CHUNK_LOADED)
            decode(pass, chunk);
        progress_add(&pass->progress, chunk->size);
    }
    return true;
}

static char *visit_source(struct pass *pass, const struct trace_source *source,
                          const struct traced_file *stored)
{
    struct trace_file file = stored->file;
    if (file.descriptor < 0 && (file.descriptor = open(stored->path, O_RDONLY | O_CLOEXEC)) < 0)
        return xasprintf("cannot read %s: %s", stored->path, strerror(errno));
    pass->source = source;
    pass->thread = source->thread;
    ARRAY_EACH (function, source->functions)
        pass->by_id[function->id] = function;
    const bool is_whole = decode_chunks(pass, &file);
    ARRAY_EACH (function, source->functions)
        pass->by_id[function->id] = NULL;
    if (stored->file.descriptor < 0)
        close(file.descriptor);
    return is_whole
               ? NULL
               : xasprintf("cannot read %s: its trace is damaged, or has changed", stored->path);
}

char *trace_visit(const struct profile *profile, const struct trace_visitor *visitor)
{
    if (!profile->traces)
        return NULL;
    struct pass *pass = xcalloc(1, sizeof *pass);
    pass->visitor = visitor;
    pass->by_id = xcalloc(FUNCTION_ID_LIMIT, sizeof(void *));
    pass->buffer = xcalloc(1, LARGEST_TRACE_CHUNK + LONGEST_TRACE_RECORD);
    pass->progress = progress_begin("Reading the trace", profile->traces->bytes);
    char *problem = NULL;
    ARRAY_EACH (source, profile->traces->all)
        problem = problem ? problem
                          : visit_source(pass, source, &profile->traces->files.items[source->file]);
    progress_end(&pass->progress);
    free(pass->buffer);
    free(pass->by_id);
    free(pass);
    return problem;
}

void trace_sources_free(struct trace_sources *sources)
{
    if (!sources)
        return;
    ARRAY_EACH (trace, sources->all) {
        ARRAY_EACH (chunk, trace->chunks)
            free(chunk->calls.data);
        free(trace->chunks.items);
        free(trace->functions.items);
        free(trace->thread_name);
    }
    ARRAY_EACH (stored, sources->files) {
        if (stored->file.descriptor >= 0)
            close(stored->file.descriptor);
        free(stored->path);
    }
    free(sources->files.items);
    free(sources->all.items);
    free(sources);
}
