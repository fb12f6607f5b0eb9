/* One of a named function's slowest calls, as reports see it. Every string is printable. */
#ifndef RUNTIME_MODEL_SLOW_CALL_H
#define RUNTIME_MODEL_SLOW_CALL_H

#include "runtime/counters/reading.h"

#include <stdbool.h>

struct profile_function;

/* One of the values that PROBE_ARGS asks for. */
struct call_value {
    const char *name; /* as it was asked for, such as arg2:str */
    bool is_known;    /* false if its memory could not be read */
    int64_t number;
    char *text; /* NULL unless it is a string */
};

/* After the name of an inlined function, in text. */
#define INLINED_MARK " (inlined)"

struct stack_frame {
    char *function; /* as a selector, if it has no name */
    char *module;
    char *source;    /* FILE:LINE, or NULL */
    bool is_inlined; /* into the next frame */
};

/* All the calls from one calling context inside the slow call. */
struct inner_call {
    const struct profile_function *function;
    uint32_t depth;  /* 0 for a direct callee */
    bool is_partial; /* the function was paced, so these are lower bounds */
    uint64_t calls;
    double ns;
};

struct slow_call {
    double ns;
    double off_cpu_ns; /* NAN if it was not measured */
    double at_ns;      /* when it began, from the start of its run */
    int32_t pid;
    int32_t tid;
    reading_array counters;
    ARRAY_OF(struct call_value) values;
    ARRAY_OF(struct stack_frame) stack; /* from its caller outwards; empty if it was not captured */
    bool is_stack_cut;                  /* the outer frames are missing */
    ARRAY_OF(struct inner_call) inside; /* in tree order, the longest first */
};

typedef ARRAY_OF(struct slow_call) slow_call_array;

void slow_call_free(struct slow_call *call);
void slow_calls_free(slow_call_array *calls);

#endif
