/* What is asked of recordings when they are merged into a profile. All zeros is the usual. */
#ifndef RUNTIME_MODEL_QUERY_H
#define RUNTIME_MODEL_QUERY_H

#include "runtime/model/recording.h"

enum profile_split {
    SPLIT_NONE,
    SPLIT_THREADS,
    SPLIT_PROCESSES,
    SPLIT_MODULES,
};

struct profile_query {
    bool wants_tree;
    bool wants_uncalled; /* every probed function is in its module's table */
    enum profile_split split;
    int32_t only_pid; /* or 0 for all */
    int32_t only_tid;
    /* Unless it is NULL, it is asked about each process of a recording, the oldest first. */
    bool (*wants_process)(const Stored__Process *process, void *context);
    void *wants_context;
};

#endif
