/* A progress bar on standard error. It appears only on a terminal, and only after a moment. */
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

#endif
