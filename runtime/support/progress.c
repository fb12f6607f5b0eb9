#include "runtime/support/progress.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum {
    BAR_WIDTH = 30,
    DRAWING_INTERVAL_MS = 200,
};

static uint64_t steps;

void progress_step(void)
{
    __atomic_fetch_add(&steps, 1, __ATOMIC_RELAXED);
}

uint64_t progress_steps(void)
{
    return __atomic_load_n(&steps, __ATOMIC_RELAXED);
}

static int64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

struct progress progress_begin(const char *title, uint64_t total)
{
    return (struct progress){
        .title = title,
        .total = total,
        .next_drawing_ms = isatty(STDERR_FILENO) ? now_ms() + DRAWING_INTERVAL_MS : INT64_MAX};
}

void progress_add(struct progress *progress, uint64_t amount)
{
    progress->done += amount;
    if (progress->done >= progress->total || now_ms() < progress->next_drawing_ms)
        return;
    progress->next_drawing_ms = now_ms() + DRAWING_INTERVAL_MS;
    progress->is_shown = true;
    fprintf(stderr, "\r%s [%-*.*s] %2d%%", progress->title, BAR_WIDTH,
            (int)(progress->done * BAR_WIDTH / progress->total), "##############################",
            (int)(progress->done * 100 / progress->total));
    fflush(stderr);
}

void progress_end(const struct progress *progress)
{
    if (progress->is_shown)
        fputs("\r\033[K", stderr);
    fflush(stderr);
}
