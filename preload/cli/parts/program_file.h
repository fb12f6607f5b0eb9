/* Finds a program as a shell would, and tells whether the loader will preload into it. */
#ifndef PRELOAD_CLI_PARTS_PROGRAM_FILE_H
#define PRELOAD_CLI_PARTS_PROGRAM_FILE_H

/* The caller frees it. NULL if PATH has no such program. */
char *program_file_find(const char *name);

/* Why it cannot be profiled, or NULL if nothing is known against it. */
const char *program_file_obstacle(const char *path);

#endif
