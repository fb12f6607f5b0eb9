/* Part of the file format: what folding makes of one thread's events.
 *
 * Everything lives in the recorder's heap and is named by a heap_ref, so the heap can move.
 * Times are in units of 1/16 tick, on the thread's own clock, which stands still for as long as
 * the probes themselves run. */
#ifndef RUNTIME_INSIDE_JOURNAL_STATISTICS_H
#define RUNTIME_INSIDE_JOURNAL_STATISTICS_H

#include <stdint.h>

typedef uint32_t heap_ref; /* a byte offset; 0 is none */
__extension__ typedef __int128 int128;
__extension__ typedef unsigned __int128 uint128;

enum {
    HEAP_ALIGNMENT = 16,
    TIME_UNIT_SHIFT = 4,
    /* 64 buckets for each doubling put a bucket's middle within 0.8% of all that it holds. */
    OCTAVE_BUCKET_BITS = 6,
    OCTAVE_BUCKETS = 1 << OCTAVE_BUCKET_BITS,
    EARLY_DURATIONS = 32,
    HISTOGRAM_OCTAVES = 54, /* enough for any positive 64-bit time */
};

struct octave {
    uint32_t counts[OCTAVE_BUCKETS];
    heap_ref carry; /* another octave, whose counts are in units of 2^32 */
};

static inline uint32_t histogram_bucket(uint64_t ticks)
{
    const uint32_t top_bit = 63 ^ (uint32_t)__builtin_clzll(ticks | OCTAVE_BUCKETS);
    const uint32_t shift = top_bit - OCTAVE_BUCKET_BITS;
    return (uint32_t)(ticks >> shift) + shift * OCTAVE_BUCKETS;
}

static inline uint64_t histogram_bucket_start(uint32_t bucket)
{
    const uint32_t shift = bucket < OCTAVE_BUCKETS ? 0 : bucket / OCTAVE_BUCKETS - 1;
    return (uint64_t)(bucket - shift * OCTAVE_BUCKETS) << shift;
}

/* How often a paced function is timed. */
struct pace {
    int64_t timed_at;
    int64_t typical_duration; /* a moving average */
    int64_t recent_time;      /* these two decay together, and give its rate of calls */
    uint32_t recent_calls;
    uint32_t skipping; /* calls that pass untimed before the next timed one */
    uint64_t granted;  /* calls that were allowed to pass untimed, ever */
    uint64_t timings;
};

/* Most functions are timed only a few times, and would waste an octave on each. */
struct early_duration {
    uint16_t bucket;
    uint16_t weight;
};

enum function_flag {
    FUNCTION_CUT_SHORT = 1, /* some call was closed at a tail jump */
    FUNCTION_SELF_ESTIMATED = 2,
};

/* A timed call that stands for several has that weight in the sums and the histogram. */
struct function_stats {
    int128 sum;
    uint128 sum_of_squares; /* of whole ticks */
    int64_t min;
    int64_t max;
    int64_t opened_at; /* start of the outermost open call */
    uint32_t open;
    uint32_t function;
    int64_t slow_threshold;   /* a call that takes longer is among the slowest */
    heap_ref named;           /* struct named_function */
    uint32_t carried_calls;   /* that were open at the latest reset */
    int128 recursive_sum;     /* the part of `sum` that lies inside other calls of this function */
    uint64_t extra_weight;    /* the sum of the weights, less the number of timed calls */
    uint64_t recursive_calls; /* to this function, made inside its paced calls */
    struct pace pace;
    int64_t outermost_paced; /* the time of its outermost paced calls, without weights */
    int64_t long_callees;    /* the time of the long calls that its untimed calls made */
    int64_t overhead_inside; /* estimated cost of the untimed probes inside its outermost calls */
    uint32_t flags;
    uint32_t early_count;
    heap_ref octaves[HISTOGRAM_OCTAVES];
    struct early_duration early[EARLY_DURATIONS];
    heap_ref next;
    int64_t open_ended_sum; /* time seen of calls whose end was not */
    uint64_t unwound;
    uint64_t unfinished;
    uint64_t stray_returns; /* whose entry this thread did not see */
};

/* A calling context. Direct recursion stays in one node. Each function also has a home node,
 * which has no parent and takes the calls that the bounded tree has no room for. */
struct call_node {
    uint32_t function;
    heap_ref stats;
    heap_ref last_child;
    heap_ref parent;
    uint64_t calls;
    int64_t self;
    heap_ref next;           /* all nodes, newest first */
    heap_ref next_in_bucket; /* of the table that finds a node by parent and function */
    uint32_t depth;
    heap_ref tally; /* struct inner_tally */
    uint64_t sum;   /* of the value that is marked :sum */
};

enum frame_flag {
    FRAME_ROOT = 1,
    FRAME_LEFT = 2,          /* made a tail jump: any return at its stack address ends it */
    FRAME_EXPECTS_ENTRY = 4, /* an entry at its stack address is its tail callee */
    FRAME_TAIL_CALLED = 8,
    FRAME_ON_SIGNAL_STACK = 16,
    FRAME_PACED = 32,
    FRAME_HAS_OVERHEAD = 64,
    FRAME_HAS_VALUES = 128,
    FRAME_IS_CARRIED = 256, /* it began before a reset, which is its start now */
    FRAME_WAS_FOUND = 512,  /* it began untimed, and its start is an estimate */
};

/* An open call. The fields after `flags` mean something only with the flag that they name. */
struct call_frame {
    int64_t start;
    uint32_t stack;
    uint32_t function;
    uint64_t started_at;    /* in ticks */
    int64_t off_cpu_before; /* the thread's, at its start */
    heap_ref node;
    heap_ref anchor; /* the statistics of the innermost named function, which may be this one */
    uint32_t flags;
    heap_ref values;       /* FRAME_HAS_VALUES */
    uint32_t chain_length; /* FRAME_TAIL_CALLED: frames below it at this stack address */
    uint32_t weight;       /* FRAME_PACED */
    int64_t window;        /* FRAME_PACED: the time in which the calls it stands for were made */
    uint64_t call_number;  /* FRAME_PACED: of its function, in this thread */
    int64_t overhead;      /* FRAME_HAS_OVERHEAD: estimated cost of the untimed probes inside it */
    uint32_t caller;       /* FRAME_PACED: if self times are estimated from it, who called it */
    uint32_t reserved[3];
};

_Static_assert(sizeof(struct call_frame) % HEAP_ALIGNMENT == 0, "a frame has a heap_ref");

/* A call that the stack pointer has left without a return: unwound, or in a suspended fiber. */
struct parked_call {
    struct call_frame frame;
    int64_t credited; /* what it added to open_ended_sum */
    uint32_t parent_stack;
    uint32_t parent_function; /* 0 if its parent was not parked with it */
};

struct fold_state {
    int64_t bias;    /* ticks, in time units, less the thread's own clock */
    int64_t last;    /* time of the latest event */
    heap_ref top;    /* the innermost frame */
    heap_ref frames; /* the first is the root */
    heap_ref frames_end;
    uint32_t heap_used;
    heap_ref stats;
    heap_ref nodes;
    uint32_t node_count;
    heap_ref buckets;
    uint32_t bucket_mask;
    heap_ref parked;
    uint32_t parked_count; /* slots */
    uint32_t signal_stack; /* low half of its address */
    uint32_t signal_stack_size;
    heap_ref free_values;
    uint32_t values_count;
    heap_ref stacks; /* struct kept_stack */
    uint32_t stack_bytes;
    uint32_t is_off_cpu_unknown;
    heap_ref join; /* struct join_state, if it is a joiner's */
    uint32_t reserved;
    int64_t off_cpu_ns;
    uint64_t cpu_samples;
    uint64_t stub_samples; /* of those */
    int64_t cpu_sample_period;
    uint64_t reset_at; /* the header's, once it has been carried out here */
};

#endif
