#include "runtime/model/trace.h"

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
    struct trace_chunk *buffer;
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
    value_reader_free(pass->values, pass->value_count);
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
static void decode(struct pass *pass, const struct trace_chunk *chunk, uint32_t size)
{
    static struct call_values values;
    const struct trace_source *source = pass->source;
    const struct profile_function *only = pass->visitor->only;
    pass->thread.tid = chunk->tid;
    uint64_t key = 0;
    uint64_t end = 0;
    uint64_t hidden = 0;
    for (const uint8_t *at = chunk->bytes; at < chunk->bytes + size;) {
        const uint32_t control = *at++;
        key = take_field(&at, control, TRACE_KEY, key);
        end += take_field(&at, control, TRACE_END, 0);
        const uint64_t ticks = take_field(&at, control, TRACE_DURATION, 0);
        hidden = take_field(&at, control, TRACE_HIDDEN, hidden);
        if (key & TRACE_HAS_VALUES)
            at = take_values(at, &values);
        const struct traced_function *function =
            pass->by_id[(key >> TRACE_FLAG_BITS) % FUNCTION_ID_LIMIT];
        const int64_t span = (int64_t)(ticks + hidden);
        const uint64_t start = span > 0 ? end - (uint64_t)span : end;
        if (!function || (only && function->function != only) || start < source->reset_at)
            continue;
        pass->calls[pass->call_count++] = (struct traced_call){
            .function = function->function,
            .start_ns = clock_ns_at(source->started, source->ns_per_tick, start),
            .end_ns = clock_ns_at(source->started, source->ns_per_tick, end),
            .ns = (double)(int64_t)(ticks & INT64_MAX) * source->ns_per_tick,
            .end = key & TRACE_UNWOUND      ? TRACED_UNWOUND
                   : key & TRACE_UNFINISHED ? TRACED_UNFINISHED
                                            : TRACED_RETURNED,
            .value_count = function->names.count,
            .values = pass->values + pass->value_count};
        if (function->names.count)
            value_reader_read(key & TRACE_HAS_VALUES ? &values : NULL, &function->names,
                              pass->values + pass->value_count);
        pass->value_count += function->names.count;
        if (pass->call_count == BATCH_CALLS)
            hand_over(pass);
    }
    hand_over(pass);
}

static void decode_file(struct pass *pass, struct probe_file *file)
{
    ARRAY_EACH (place, pass->source->chunks) {
        if (trace_chunk_read(file, place, pass->buffer))
            decode(pass, pass->buffer, place->used);
        progress_add(&pass->progress, place->used);
    }
}

static char *visit_source(struct pass *pass, const struct trace_source *source)
{
    struct probe_file file = {.descriptor = open(source->path, O_RDONLY | O_CLOEXEC)};
    if (file.descriptor < 0)
        return xasprintf("cannot read %s: %s", source->path, strerror(errno));
    pass->source = source;
    pass->thread = source->thread;
    ARRAY_EACH (function, source->functions)
        pass->by_id[function->id] = function;
    decode_file(pass, &file);
    close(file.descriptor);
    ARRAY_EACH (chunk, source->last_chunks)
        decode(pass, *chunk, (*chunk)->used);
    ARRAY_EACH (function, source->functions)
        pass->by_id[function->id] = NULL;
    return file.problem
               ? reconcat(file.problem, "cannot read ", source->path, ": ", file.problem, NULL)
               : NULL;
}

char *trace_visit(const struct profile *profile, const struct trace_visitor *visitor)
{
    if (!profile->traces)
        return NULL;
    struct pass *pass = xcalloc(1, sizeof *pass);
    pass->visitor = visitor;
    pass->by_id = xcalloc(FUNCTION_ID_LIMIT, sizeof(void *));
    pass->buffer = xcalloc(1, sizeof *pass->buffer + LARGEST_TRACE_CHUNK + LONGEST_TRACE_RECORD);
    pass->progress = progress_begin("Reading the trace", profile->traces->bytes);
    char *problem = NULL;
    for (uint32_t i = 0; i < profile->traces->all.count && !problem; i++)
        problem = visit_source(pass, profile->traces->all.items[i]);
    progress_end(&pass->progress);
    free(pass->buffer);
    free(pass->by_id);
    free(pass);
    return problem;
}
