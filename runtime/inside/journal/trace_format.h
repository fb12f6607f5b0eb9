/* Part of the file format: a thread's trace, as one record for each call that has ended.
 *
 * A record is a control byte and four little-endian numbers, whose widths it gives in two bits
 * each. A width of 0 repeats the number before. Every chunk can be decoded alone. */
#ifndef RUNTIME_INSIDE_JOURNAL_TRACE_FORMAT_H
#define RUNTIME_INSIDE_JOURNAL_TRACE_FORMAT_H

#include "runtime/inside/journal/kept_calls.h"

enum trace_mode {
    TRACE_MODE_OFF,
    TRACE_MODE_ALL,
    TRACE_MODE_LAST,
};

enum trace_field {
    TRACE_KEY,      /* the function, shifted left by TRACE_FLAG_BITS, and the flags */
    TRACE_END,      /* ticks since the end before */
    TRACE_DURATION, /* ticks, on the thread's own clock */
    TRACE_HIDDEN,   /* the ticks for which that clock stood still meanwhile */
    TRACE_FIELDS,
};

static const uint8_t trace_widths[TRACE_FIELDS][4] = {
    [TRACE_KEY] = {0, 1, 2, 3},
    [TRACE_END] = {1, 2, 3, 8},
    [TRACE_DURATION] = {1, 2, 3, 8},
    [TRACE_HIDDEN] = {0, 1, 3, 8},
};

enum trace_flag {
    TRACE_UNWOUND = 1,
    TRACE_UNFINISHED = 2,
    /* Then come struct trace_values, each known number in eight bytes, and the text. */
    TRACE_HAS_VALUES = 4,
    TRACE_FLAG_BITS = 3,
};

struct trace_values {
    uint8_t known;
    uint8_t is_text;
    uint8_t is_cut;
    uint8_t reserved;
    uint32_t text_size;
};

enum {
    /* With room for the eight-byte moves that write and read the last number. */
    LONGEST_TRACE_RECORD = 48 + sizeof(struct call_values),
    LARGEST_TRACE_CHUNK = 1024 * 1024,
};

struct trace_chunk {
    uint64_t next;
    uint64_t sequence; /* in its recorder, from 1; 0 while it is being reused */
    uint32_t used;     /* of `bytes` */
    int32_t tid;
    uint8_t bytes[];
};

#endif
