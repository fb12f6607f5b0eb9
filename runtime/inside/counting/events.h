/* The perf events behind a counter group. Freestanding.
 *
 * An event that rdpmc can read is opened in an errand and lives on through its mapping alone. Any
 * other needs a descriptor, which is kept at a high number and is checked to be still that event
 * before each use. Both are rationed, so that the program keeps nearly all of them. If the program
 * closes it, a thread's event is kept alive by its mapping, gives up its count from there, and is
 * replaced. The kernel does not map the events of wider scopes.
 *
 * On a hybrid processor a counter is an event for each kind of core. Those are read by descriptor:
 * rdpmc faults if the thread has just moved to a core that has fewer counters. */
#ifndef RUNTIME_INSIDE_COUNTING_EVENTS_H
#define RUNTIME_INSIDE_COUNTING_EVENTS_H

#include "runtime/inside/counting/core_kinds.h"

enum counter_scope {
    /* The calling thread. */
    COUNTER_SCOPE_THREAD,
    /* The calling process, with the threads that it starts from now on, but not its children.
     * It has no hardware events, since each would take a second counter from its threads' own.
     * It is opened before any thread's. */
    COUNTER_SCOPE_PROCESS,
    /* The programs that the caller's children execute from now on, and all that those start. */
    COUNTER_SCOPE_CHILDREN,
};

enum {
    COUNTER_EVENT_LIMIT = CORE_KIND_LIMIT * COUNTER_LIMIT
};

struct counter_event {
    uint64_t config;
    uint64_t config1;
    uint32_t type;
    uint8_t modes; /* 0 for an unused entry */
    bool may_drop_kernel;
    bool takes_over; /* the PMU, from the thread's other events */

    int32_t descriptor; /* 0 for none */
    uint64_t id;
    const struct perf_event_mmap_page *page;
    struct counter_value carried; /* the state, and the counts of the events that this replaced */
};

struct counter_events {
    enum counter_scope scope;
    int32_t thread;
    uint32_t replacements;
    bool is_hybrid;
    struct counter_event all[COUNTER_EVENT_LIMIT]; /* COUNTER_LIMIT for each kind of core */
    struct core_turns turns[COUNTER_LIMIT];
};

/* Opens those of the first COUNTER_LIMIT that are filled in. Each gets a source or a reason. */
void counter_events_open(struct counter_events *events, enum counter_scope scope);

/* Why perf_event_open gave `error`, a negative errno value. */
enum counter_reason counter_event_explain(const struct counter_event *event, int64_t error);

struct counter_value counter_events_read(struct counter_events *events, uint32_t index);
/* The same for a thread's events, from another thread. They must not be closed meanwhile. */
struct counter_value counter_events_peek(const struct counter_events *events, uint32_t index);

/* A forked child has the descriptors but not the mappings, whose addresses may be in new use. */
void counter_events_close(struct counter_events *events, bool is_forked_copy);

#endif
