/* The steps from options to an empty profile, which the helper, run and attach share. */
#ifndef PRELOAD_HELPER_SETUP_H
#define PRELOAD_HELPER_SETUP_H

#include "preload/helper/selector_source.h"
#include "preload/helper/wishes.h"
#include "preload/library/interface/protocol.h"

struct setup {
    struct options options;
    struct selector_source source;
    char *selectors; /* joined */
    struct wishes wishes;
};

/* Reads all that the options refer to. `joined_run` is NULL for a new run. */
void setup_read(struct setup *setup, const struct run_folder *joined_run, const char *steered,
                string_array *problems);

/* Copies the files that the options name into the run, for the processes that join it. */
void setup_keep(const struct setup *setup, const struct run_folder *run);

/* Makes the profile of process `pid`. Returns NULL, or a message to free. */
char *setup_session(const struct setup *setup, const struct run_folder *run, int32_t pid,
                    int32_t first_pid, enum clock_source clock, struct session *session);

void setup_free(struct setup *setup);

#endif
