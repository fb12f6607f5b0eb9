/* What happened between two readings of a recording that adds up, unless it is reset. */
#ifndef RUNTIME_MODEL_INTERVAL_H
#define RUNTIME_MODEL_INTERVAL_H

#include "runtime/model/profile.h"

struct interval {
    struct profile profile; /* settled; `called` also has the functions that only ran on */
    double ns;
    uint64_t calls;
    bool was_reset; /* at some unknown time in it, so it is left empty */
};

#endif
