#include "preload/cli/parts/timed_run.h"

#include "preload/cli/parts/child.h"
#include "runtime/inside/system/clock.h"

#include <sys/resource.h>

static double seconds_between(struct timeval earlier, struct timeval later)
{
    return (double)(later.tv_sec - earlier.tv_sec) +
           (double)(later.tv_usec - earlier.tv_usec) / 1e6;
}

struct timed_run timed_run(const char *path, char **argv, void (*before_exec)(void *),
                           void *context)
{
    struct rusage before;
    struct rusage after;
    getrusage(RUSAGE_CHILDREN, &before);
    const uint64_t started = clock_kernel_ns();
    const int status = child_run(path, argv, before_exec, context);
    const uint64_t ended = clock_kernel_ns();
    getrusage(RUSAGE_CHILDREN, &after);
    return (struct timed_run){status, (double)(ended - started),
                              seconds_between(before.ru_utime, after.ru_utime),
                              seconds_between(before.ru_stime, after.ru_stime)};
}
