/* Counters that start, stop and are read together. Freestanding: no libc, lock or floating point.
 *
 * The sources run from open to close. Starting, stopping and resetting only move marks, so they
 * mean the same for every source and in any order of counters.
 *
 * A thread's group belongs to that thread; a wider one can be read by any. A signal
 * handler may read raw values at any time, and may call the rest unless it has interrupted one of
 * them. */
#ifndef RUNTIME_INSIDE_COUNTING_GROUP_H
#define RUNTIME_INSIDE_COUNTING_GROUP_H

#include "runtime/inside/counting/events.h"

/* All zeros is a closed group. */
struct counter_group {
    uint32_t count;
    bool is_running;
    bool needs_clock;
    bool needs_usage;
    uint8_t quantities[COUNTER_LIMIT]; /* private to group.c */
    uint8_t sources[COUNTER_LIMIT];    /* enum counter_source */
    struct counter_events events;
    struct counter_value started[COUNTER_LIMIT];
    struct counter_value totals[COUNTER_LIMIT];
};

/* Leaves it stopped, at zero. It cannot fail: a counter that does not work has a reason. */
void counter_group_open(struct counter_group *group, const struct counter_list *list,
                        enum counter_scope scope);
void counter_group_close(struct counter_group *group);
/* Closes a forked child's copy, which must not be used in any other way. */
void counter_group_close_copy(struct counter_group *group);

/* Starting a running group, or stopping a stopped one, changes nothing. */
void counter_group_start(struct counter_group *group);
void counter_group_stop(struct counter_group *group);
void counter_group_reset(struct counter_group *group);
/* Fills `count` values, in the list's order, with the totals since the last reset. */
void counter_group_read(struct counter_group *group, struct counter_value *values);

/* What a thread's perf event has counted since the start. Any thread may ask, also after that one's
 * end. A counter of another source gives only its source. */
struct counter_value counter_group_peek(struct counter_group *group, uint32_t index, bool is_own);

/* Fills `count` values that never go back, for counter_value_between(), started or not. */
void counter_group_read_raw(struct counter_group *group, struct counter_value *values);

/* For COUNTER_SCOPE_CHILDREN, in shared memory: a child calls this just before exec, so that what
 * it has used since the fork is left out. */
void counter_group_discount_caller(struct counter_group *group);

bool counter_spec_is_reference_cycles(const struct counter_spec *spec);
/* perf_event counts none of these in user mode, and reports no error. */
bool counter_spec_happens_in_kernel(const struct counter_spec *spec);

#endif
