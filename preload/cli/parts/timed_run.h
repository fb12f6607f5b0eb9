/* Runs the user's program as child_run() does, and tells how long it took. */
#ifndef PRELOAD_CLI_PARTS_TIMED_RUN_H
#define PRELOAD_CLI_PARTS_TIMED_RUN_H

struct timed_run {
    int status;
    double elapsed_ns;
    /* With those of the children that it waited for. */
    double user_seconds;
    double system_seconds;
};

struct timed_run timed_run(const char *path, char **argv, void (*before_exec)(void *),
                           void *context);

#endif
