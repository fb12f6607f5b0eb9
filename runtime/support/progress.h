/* A progress bar on standard error. It appears only on a terminal, and only after a moment.
 * Also a count of the steps of all work, which tells long work from work that is stuck. */
#ifndef RUNTIME_SUPPORT_PROGRESS_H
#define RUNTIME_SUPPORT_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

struct progress {
    const char *title;
    uint64_t total;
    uint64_t done;
    int64_t next_drawing_ms;
    bool is_shown;
};

struct progress progress_begin(const char *title, uint64_t total);
void progress_add(struct progress *progress, uint64_t amount);
void progress_end(const struct progress *progress);

/* Safe in any thread, and in a signal handler. */
void progress_step(void);
uint64_t progress_steps(void);

#endif
