/* Does a command's tracing in a child that has a session and a name of its own. Whatever then
 * happens to the command, SIGKILL included, a change that has begun is finished. */
#ifndef PRELOAD_STEERING_WORKER_H
#define PRELOAD_STEERING_WORKER_H

#include <stdbool.h>

enum worker_news {
    WORKER_NO_NEWS,
    WORKER_ASKED_TO_END, /* by Ctrl-C, SIGTERM or SIGHUP */
    WORKER_ORPHANED,
};

/* Returns the job's exit status. Unless the job listens, those signals end the command at once. */
int worker_run(int (*job)(void *), void *argument, bool job_listens);

/* In the job. Waits at most that long for news. */
enum worker_news worker_listen(int milliseconds);

#endif
