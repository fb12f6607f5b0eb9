/* The parts of `probe ctl` that work on the run's files, and stop no thread.
 * Both say what they did, and end the command with a message if they cannot. */
#ifndef PRELOAD_CLI_PARTS_LIVE_STATISTICS_H
#define PRELOAD_CLI_PARTS_LIVE_STATISTICS_H

#include <stdint.h>

void live_statistics_reset(int32_t pid);

/* Copies the run as it is now into a new run inside its folder, and writes that one's reports. */
void live_statistics_snapshot(int32_t pid);

#endif
