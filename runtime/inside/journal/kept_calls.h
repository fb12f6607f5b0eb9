/* Part of the file format: what a recorder's heap holds about single calls of named functions. */
#ifndef RUNTIME_INSIDE_JOURNAL_KEPT_CALLS_H
#define RUNTIME_INSIDE_JOURNAL_KEPT_CALLS_H

#include "runtime/inside/journal/counter.h"
#include "runtime/inside/journal/statistics.h"
#include "runtime/inside/journal/stub_abi.h"

enum {
    SLOWEST_LIMIT = 1000,
    VALUE_TEXT_BYTES = 1024, /* for all the strings of one call */
    LONGEST_VALUE_TEXT = 512,
    INNER_CALL_LIMIT = 32,
};

#define COUNT_MISSED UINT64_MAX

struct call_values {
    heap_ref next_free;
    uint8_t known; /* these three have a bit for each value */
    uint8_t is_text;
    uint8_t is_cut;
    uint8_t has_counters;
    uint64_t text_size;
    uint64_t counters[COUNTER_LIMIT]; /* stamps at its entry; at its end counts, or COUNT_MISSED */
    int64_t numbers[VALUE_LIMIT];     /* for a string, its offset in `text` */
    char text[VALUE_TEXT_BYTES];
};

/* The calls from one context since the named call around them began. */
struct inner_tally {
    int64_t since;
    uint64_t calls;
    int64_t time;
    heap_ref node;
    heap_ref next;
};

struct kept_inner_call {
    uint64_t calls;
    int64_t time;
    heap_ref node;
    heap_ref parent;
    uint32_t function;
    uint32_t is_paced;
};

/* A copy of the stack as a call returned. Sealing the file names its frames and wipes the copy. */
struct kept_stack {
    heap_ref next; /* all of the heap's, newest first */
    uint32_t capacity;
    uint32_t size;
    uint32_t names_size;
    uint64_t names;    /* file offset, once it is named; see stack_names.h */
    uint64_t mappings; /* file offset of the latest struct mapping at the time */
    uint64_t stack_pointer;
    uint64_t frame_pointer;
    uint8_t bytes[];
};

/* The parts that it refers to stay with it when a slower call takes its place. */
struct kept_call {
    int64_t duration;
    uint64_t started_at; /* ticks; 0 while the entry is empty or being written */
    int64_t off_cpu_ns;
    int32_t tid;
    heap_ref values;
    heap_ref stack;
    heap_ref inside; /* struct kept_inner_call[INNER_CALL_LIMIT], the longest first */
    uint32_t inside_count;
    uint32_t reserved;
};

/* What estimates a function's total for a counter that took turns. */
struct counter_turns {
    struct counter_value opened; /* the thread's, at the latest outermost entry */
    struct counter_value
        outermost;         /* the sum over those calls, whether counted throughout or not */
    uint64_t missed_calls; /* that were not, and so are not in the statistics */
};

struct named_function {
    int64_t off_cpu_ns; /* of its outermost calls */
    int64_t tallies_since;
    heap_ref tallies;
    uint32_t kept_count;
    /* struct function_stats for each counter, in which a tick stands for one count */
    heap_ref counters;
    heap_ref turns; /* struct counter_turns for each counter; 0 in older files */
    struct kept_call kept[];
};

#endif
