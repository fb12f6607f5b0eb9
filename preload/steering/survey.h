/* Looks at every place where a stopped thread will go on: its own, and those that its signal
 * handlers have interrupted. */
#ifndef PRELOAD_STEERING_SURVEY_H
#define PRELOAD_STEERING_SURVEY_H

#include "preload/steering/places.h"
#include "preload/steering/threads.h"

struct move {
    int32_t thread;
    uintptr_t saved_at; /* in a signal frame, or 0 for the thread's own registers */
    struct place place;
};

struct survey {
    struct place_rules rules;
    ARRAY_OF(struct move) moves;
    /* A straggler is a thread that may yet record for a probe that is gone, or that is halfway
     * through a record. The code can change under it, but calls cannot be cut. */
    bool waits_for_stragglers;
    bool has_stragglers;
};

/* Replaces the thread's moves. Returns false, and notes none, if the thread has to run further
 * first. */
bool survey_thread(struct survey *survey, struct thread *thread);

/* Once the plan is in force. */
void survey_make_moves(const struct survey *survey, const struct threads *threads);

#endif
