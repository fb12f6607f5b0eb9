#include "runtime/model/run_clock.h"

#include "runtime/support/array.h"

#include <string.h>

enum {
    NS_PER_SECOND = 1000000000,
    /* The kernel lets the time of day run this much faster or slower than the raw clock. */
    DRIFT_ONE_IN = 1000,
};

/* A file's two times are not read at one instant, and without a name the second is rounded. */
static const uint64_t slack_ns = 2 * (uint64_t)NS_PER_SECOND;

struct clock_file run_clock_describe(const struct recording_summary *summary)
{
    const struct file_start own = {0, summary->started_ns, summary->wall_ns};
    struct clock_file file = {.is_known = true, .own = own, .start = own};
    memcpy(file.host, summary->host, sizeof file.host);
    return file;
}

static uint64_t distance(uint64_t one, uint64_t other)
{
    return (int64_t)(one - other) < 0 ? other - one : one - other;
}

/* The format names no boot. But after a reboot or a suspension, and in a time namespace, the clock
 * does not agree with the time of day on how long ago the other file began. */
static bool shares_clock(const struct clock_file *file, const struct clock_file *other)
{
    const uint64_t disagreement =
        distance(file->own.monotonic - other->own.monotonic, file->own.wall - other->own.wall);
    return disagreement <= slack_ns + distance(file->own.wall, other->own.wall) / DRIFT_ONE_IN &&
           strncmp(file->host, other->host, sizeof file->host) == 0;
}

void run_clock_place(struct clock_file *files, uint32_t count)
{
    ARRAY_OF(const struct clock_file *) clocks = {0}; /* the first file of each */
    const struct clock_file *earliest = NULL;
    for (struct clock_file *file = files; file < files + count; file++) {
        if (!file->is_known)
            continue;
        uint32_t index = 0;
        while (index < clocks.count && !shares_clock(file, clocks.items[index]))
            index++;
        if (index == clocks.count)
            ARRAY_PUSH(clocks, file);
        const struct clock_file *first = clocks.items[index];
        file->start.wall = first->own.wall + (file->own.monotonic - first->own.monotonic);
        earliest = earliest && earliest->start.wall <= file->start.wall ? earliest : file;
    }
    for (struct clock_file *file = files; earliest && file < files + count; file++) {
        file->start.in_run = file->start.wall - earliest->start.wall;
        file->start.monotonic = earliest->own.monotonic + file->start.in_run;
    }
    free(clocks.items);
}
