/* Finds the long calls that began untimed, and times the rest of them.
 *
 * A hot function that now and then runs long is rarely timed when it does. So the slow path
 * sometimes looks at the untimed calls around it: a return address names the caller, and the
 * size of that one's frame says where the next return address is.
 * A call that is seen twice gets a frame, with an estimated start. */
#ifndef RUNTIME_INSIDE_RECORD_LONG_CALLS_H
#define RUNTIME_INSIDE_RECORD_LONG_CALLS_H

#include "runtime/inside/fold/fold.h"

enum {
    SIGHTING_LIMIT = 12,
};

struct sighting {
    uint64_t call_number;
    int64_t start;
    int64_t long_callees; /* its function's, when it was first seen */
    uint32_t function;
    uint32_t stack;
    bool has_left; /* by a tail jump */
};

struct long_calls {

    uint32_t count;
    struct sighting seen[SIGHTING_LIMIT]; /* innermost first */
};

struct lane;

/* Call it before an entry is folded. */
void long_calls_look(struct lane *lane, const uint64_t *stack_pointer, int64_t now);

/* Call it after the return of a call that took LOOK_INTERVAL or more, as its callers must have. */
void long_calls_look_behind(struct lane *lane, const uint64_t *stack_pointer, int64_t start);

#endif
