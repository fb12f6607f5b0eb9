/* Ends a helper that is stuck, as on a full pipe or a dead file server: the program is waiting.
 * Work of any length goes on while it reads profiles or writes a report. */
#ifndef PRELOAD_HELPER_WATCHDOG_H
#define PRELOAD_HELPER_WATCHDOG_H

void watchdog_start(void);

/* Writing to this descriptor is progress. -1 for none. */
void watchdog_watch_output(int descriptor);

#endif
