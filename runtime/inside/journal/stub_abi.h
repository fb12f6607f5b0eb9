/* What generated stubs and the runtime agree on: the record, the lane, the counters and the call
 * into the slow path. This is the only runtime header that stub generation needs. */
#ifndef RUNTIME_INSIDE_JOURNAL_STUB_ABI_H
#define RUNTIME_INSIDE_JOURNAL_STUB_ABI_H

#include <stdint.h>

/* No kind is 0, so that a record whose site is 0 is known to be unwritten. */
enum event_kind {
    EVENT_ENTRY = 1,
    EVENT_RETURN = 2,
    EVENT_TAIL_ENTER = 3,    /* tail jump to a function with an entry probe */
    EVENT_TAIL_AWAIT = 4,    /* tail jump to code whose exits are probed */
    EVENT_TAIL_BLIND = 5,    /* tail jump to code whose end cannot be seen */
    EVENT_TAIL_INDIRECT = 6, /* the slow path finds out which of those three it is */
    EVENT_COUNT = 7,         /* entry of a function that is never timed */
    /* In these the function is a value's number, and the timestamp's place holds their operand. */
    EVENT_VALUE = 8, /* belongs to the innermost call */
    EVENT_TEXT = 9,  /* the same, for the string at that address */
    EVENT_LOAD = 10, /* has the slow path replace the operand with the word that it points at */
    /* These are about the queue of points. The first three have a point and its flags for a
     * function. */
    EVENT_POINT = 11,
    EVENT_REMEMBER = 12, /* the values of a return point, at its function's entry */
    EVENT_AWAIT = 13,    /* the point is hit when the call at this stack address ends */
    EVENT_PEEK = 14,     /* has the slow path replace the operand, as enum peek says */
    EVENT_NOTICE = 15,   /* from the slow path; enum notice says what its key is */
};

enum {
    POINT_LIMIT = 32, /* in a transaction */
    TRANSACTION_LIMIT = 16,
    POINT_ID_LIMIT = TRANSACTION_LIMIT * POINT_LIMIT,
};

enum point_flag {
    POINT_IS_LAST = POINT_ID_LIMIT,
    POINT_HAS_KEY = POINT_ID_LIMIT << 1,
    POINT_GIVES_KEY = POINT_ID_LIMIT << 2, /* no earlier point of its transaction has one */
    POINT_HAS_BY = POINT_ID_LIMIT << 3,
    POINT_BY_IS_TEXT = POINT_ID_LIMIT << 4,
    POINT_RECALLS_KEY = POINT_ID_LIMIT << 5,
    POINT_RECALLS_BY = POINT_ID_LIMIT << 6,
    POINT_KEY_IS_RESULT = POINT_ID_LIMIT << 7,
    POINT_BY_IS_RESULT = POINT_ID_LIMIT << 8,
    POINT_IS_EARLY = POINT_ID_LIMIT << 9, /* a return, seen only as a tail jump to unprobed code */
};

enum peek {
    PEEK_WORD,
    PEEK_KEY, /* a string's hash */
    PEEK_CATEGORY,
};

enum notice {
    NOTICE_PAUSE,   /* in time units */
    NOTICE_COUNTER, /* plus its index: its value at the next point */
};

enum {
    VALUE_LIMIT = 8,
    VALUE_IS_INT = VALUE_LIMIT, /* added to a value's number: its high half means nothing */
    VALUE_IS_SUMMED = VALUE_IS_INT << 1,
};

/* Not an address, and not one after an offset is added either. */
#define VALUE_UNREADABLE UINT64_C(0x8badadd28badadd2)

enum {
    EVENT_KIND_BITS = 4,
    FUNCTION_ID_BITS = 19,
    FUNCTION_ID_LIMIT = 1 << FUNCTION_ID_BITS,
    /* Calibration stubs and exit-only probes. It appears in no report. */
    FUNCTION_ID_NONE = 0,
    /* Shorter than any context switch, on any clock from 1 to 5 GHz. */
    QUIET_TICKS = 8192,
    DEADLINE_BYTES = 1 << 16,
    /* A point's record lies this far from its chunk's cursor, plus what the cursor held. */
    POINT_CURSOR_REACH = 16 * 1024 - 48,
    COUNTER_BANK_SLOTS = 2048,
    COUNTER_BANKS = FUNCTION_ID_LIMIT / COUNTER_BANK_SLOTS,
};

static inline uint32_t site_make(uint32_t function, enum event_kind kind)
{
    return function << EVENT_KIND_BITS | kind;
}

static inline uint32_t site_function(uint32_t site)
{
    return site >> EVENT_KIND_BITS;
}

static inline enum event_kind site_kind(uint32_t site)
{
    return (enum event_kind)(site & ((1U << EVENT_KIND_BITS) - 1));
}

struct record {
    uint64_t ticks;
    /* The low half of the stack pointer, which is the same at a call's entry, return and tail jump.
     */
    uint32_t stack;
    uint32_t site; /* written last, as after arch_order_stores() */
};

struct point_record {
    uint64_t ticks;
    uint64_t key; /* the slow path gets these two in registers */
    uint64_t by;
    uint32_t stack;
    uint32_t site; /* written last */
};

/* A stub decrements the low 16 bits and takes the slow path when they go negative. The high 48 bits
 * hold all that was ever granted, so the number of calls is exact after any single instruction. */
typedef uint64_t call_counter;

static inline uint64_t call_counter_calls(call_counter counter)
{
    return (counter >> 16) - (uint64_t)(int64_t)(int16_t)counter;
}

struct counter_slot {
    call_counter counter;
    /* The slow path's way to the function's statistics, on a cache line that is already warm. */
    uint32_t home;
    /* A named function's call that lasts longer than this many ticks ends in the slow path, where
     * its stack can be copied and its time off the CPU measured. */
    uint32_t patience;
};

/* The part of a thread's lane that stubs use. All zeros sends every stub to the slow path, which
 * is how a new thread and a forked child are noticed. */
struct lane_front {
    uint64_t cursor; /* address of the next record; reserved as by arch_local_add() */
    uint64_t limit;
    uint64_t quiet_until; /* a named function's entry after this takes the slow path */
    /* Each chunk of points has a cursor of its own, so one step both reserves a record and tells
     * whether there was room, even if a signal handler turns the queue just before or after it. A
     * cursor counts up to 0, and from there on the chunk is full or closed. */
    uint64_t no_point_cursor;
    intptr_t point_distance; /* from that stand-in to the open chunk's cursor */
    /* All ones once another thread has points to join with this one's. The clock can be read ahead
     * of the load by which a thread learns of a key, and a fence then keeps the timestamps in
     * order. */
    uint64_t fences_points;
    /* How far each bank lies from `no_bank`, so that a missing one needs no test in the stub. */
    intptr_t bank_distances[COUNTER_BANKS];
    struct counter_slot no_bank[COUNTER_BANK_SLOTS];
    /* At the low 16 bits of a call's stack pointer: its deadline with every bit flipped, so that 0
     * is none.
     */
    uint8_t deadlines[DEADLINE_BYTES + sizeof(uint64_t)];
};

/* In initial-exec TLS. */
struct stub_tls {
    struct lane_front *lane;
    /* Low half of the innermost timed call's stack pointer. Exits below it have nothing to record.
     */
    uint32_t watch;
};

/* Why a stub calls the slow path, and what its operand is. */
enum slow_cause {
    SLOW_DIRECT,    /* the event bypasses the ring; operand: the target of an indirect tail jump */
    SLOW_STAMPED,   /* the ring is full, or a deadline has passed; operand: the timestamp */
    SLOW_COUNTDOWN, /* operand: the lane plus the bank's distance */
    SLOW_HOOK,      /* the site is a hook's number */
    SLOW_VALUE,     /* operand: the value, or its address */
};

enum {
    SLOW_CAUSE_SHIFT = FUNCTION_ID_BITS + EVENT_KIND_BITS,
    SLOW_CAUSE_BITS = 3,
    SLOW_DEPTH_SHIFT = SLOW_CAUSE_SHIFT + SLOW_CAUSE_BITS,
};

/* The word that a stub pushes before it calls the slow path, which pops it. `depth` is the number
 * of bytes between that word and the program's stack pointer. */
static inline uint32_t slow_request(uint32_t site, enum slow_cause cause, uint32_t depth)
{
    return site | (uint32_t)cause << SLOW_CAUSE_SHIFT | depth / 8 << SLOW_DEPTH_SHIFT;
}

/* The empty functions on which the cost of each kind of probe is measured. */
enum calibration_probe {
    CALIBRATION_BARE,
    CALIBRATION_RING,
    CALIBRATION_NAMED,
    CALIBRATION_DIRECT,
    CALIBRATION_COUNTED,
    CALIBRATION_POINTS,
    CALIBRATION_PROBES,
};

/* From an arena offset on, the program is as if about to run `origin`, with its stack pointer
 * `depth` bytes higher. Rows are sorted. */
struct stub_row {
    uint32_t offset_and_depth; /* offset << ROW_DEPTH_BITS | depth / 8 */
    uint32_t origin;
};

enum {
    ROW_DEPTH_BITS = 5,
    ARENA_LIMIT = 1 << (32 - ROW_DEPTH_BITS),
};

/* In an origin: this code is a probe's, and not a copy of the program's. */
#define ROW_IS_PROBE UINT32_C(0x80000000)

/* One patched range of a module's code. Addresses count from the module's lowest page. */
struct code_range {
    uint32_t start;
    uint32_t size;
    uint32_t function;
    uint16_t traits;      /* enum code_trait */
    uint16_t frame_words; /* from a callee's return address to its own, as a rule; or 0 */
};

enum code_trait {
    CODE_FRAGMENT = 1,    /* a cold part: a jump here is not a call */
    CODE_TIMED_ENTRY = 2, /* its entry is an event */
    CODE_EXITS = 4,       /* each of its exits is an event */
};

#endif
