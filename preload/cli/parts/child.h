/* Runs the user's program as a child, and ends as it did. */
#ifndef PRELOAD_CLI_PARTS_CHILD_H
#define PRELOAD_CLI_PARTS_CHILD_H

/* The caller frees the path. If there is no such program, it exits as a shell would. */
char *child_find(const char *name);

/* Returns the wait status. `before_exec` may be NULL; the child calls it. */
int child_run(const char *path, char **argv, void (*before_exec)(void *), void *context);

/* Dies of the same signal, or returns the exit status. */
int child_end_like(int status);

#endif
