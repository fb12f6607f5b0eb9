/* Finds the recording of a running process. Only its owner and root can. */
#ifndef PRELOAD_CLI_PARTS_LIVE_PROCESS_H
#define PRELOAD_CLI_PARTS_LIVE_PROCESS_H

#include <stdint.h>

/* Ends the command with a message if the word is not a process id. That of `probe run` gives
 * its program's. */
int32_t live_process_parse_pid(const char *word);

/* Sets `path` to its .probe file, to free, or to NULL if it has none.
 * Returns NULL, or a message with the remedy, to free. */
char *live_process_find_profile(int32_t pid, char **path);

/* The same, but it ends the command with a message unless there is one. */
char *live_process_profile(int32_t pid);

#endif
