/* Encodes the calls that a fold closes, as trace_format.h lays them out. */
#ifndef RUNTIME_INSIDE_FOLD_TRACE_WRITER_H
#define RUNTIME_INSIDE_FOLD_TRACE_WRITER_H

#include "runtime/inside/journal/trace_format.h"

#include <stdbool.h>
#include <stddef.h>

struct trace_writer {
    struct trace_chunk *chunk;
    uint32_t room; /* a record may start below this; 0 ends the chunk */
    uint32_t last_key;
    uint64_t last_end;
    uint64_t last_hidden;
    /* Sets `chunk` to an empty one, and returns its size, or 0 if there is no room. */
    uint32_t (*next_chunk)(struct trace_writer *writer);
};

bool trace_writer_turn(struct trace_writer *writer);
uint8_t *trace_writer_put_values(uint8_t *at, const struct call_values *values);

static inline uint8_t *trace_writer_put_field(uint8_t *at, uint32_t *control,
                                              enum trace_field field, uint64_t number,
                                              uint32_t code)
{
    __builtin_memcpy(at, &number, sizeof number);
    *control |= code << 2 * field;
    return at + trace_widths[field][code];
}

static inline uint32_t trace_writer_count_code(uint64_t number)
{
    return (uint32_t)((number > 0xff) + (number > 0xffff) + (number > 0xffffff));
}

/* `start` and `end` are ticks, and `duration` is in time units. `values` may be NULL. */
static inline __attribute__((always_inline)) void
trace_writer_put(struct trace_writer *writer, uint32_t function, uint32_t flags, uint64_t start,
                 uint64_t end, int64_t duration, const struct call_values *values)
{
    if (__builtin_expect(!writer->room || writer->chunk->used >= writer->room, 0) &&
        !trace_writer_turn(writer))
        return;
    struct trace_chunk *chunk = writer->chunk;
    const uint32_t key = function << TRACE_FLAG_BITS | flags | (values ? TRACE_HAS_VALUES : 0);
    const uint64_t ticks = duration < 0 ? 0 : (uint64_t)duration >> TIME_UNIT_SHIFT;
    const uint64_t hidden = end - start - ticks;
    const uint64_t step = end - writer->last_end;
    if (__builtin_expect(key == writer->last_key && (step | ticks | hidden) <= 0xff && !values,
                         1)) {
        /* The same short call again: this is what follows, in one store. */
        const uint32_t is_new = hidden != writer->last_hidden;
        const uint32_t record =
            (uint32_t)(is_new << 2 * TRACE_HIDDEN | step << 8 | ticks << 16 | hidden << 24);
        const uint32_t used = chunk->used;
        writer->last_end = end;
        writer->last_hidden = hidden;
        __builtin_memcpy(chunk->bytes + used, &record, sizeof record);
        __atomic_store_n(&chunk->used, used + 3 + is_new, __ATOMIC_RELEASE);
        return;
    }
    const uint32_t key_code =
        key == writer->last_key ? 0 : (uint32_t)(1 + (key > 0xff) + (key > 0xffff));
    const uint32_t hidden_code =
        hidden == writer->last_hidden ? 0 : (uint32_t)(1 + (hidden > 0xff) + (hidden > 0xffffff));
    writer->last_key = key;
    writer->last_end = end;
    writer->last_hidden = hidden;

    uint8_t *const first = chunk->bytes + chunk->used;
    uint32_t control = 0;
    uint8_t *at = trace_writer_put_field(first + 1, &control, TRACE_KEY, key, key_code);
    at = trace_writer_put_field(at, &control, TRACE_END, step, trace_writer_count_code(step));
    at =
        trace_writer_put_field(at, &control, TRACE_DURATION, ticks, trace_writer_count_code(ticks));
    at = trace_writer_put_field(at, &control, TRACE_HIDDEN, hidden, hidden_code);
    *first = (uint8_t)control;
    if (values)
        at = trace_writer_put_values(at, values);
    __atomic_store_n(&chunk->used, (uint32_t)(at - chunk->bytes), __ATOMIC_RELEASE);
}

#endif
