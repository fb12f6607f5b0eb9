/* Reads what a thread has of a named function: its slowest calls, counters and time off the CPU. */
#ifndef RUNTIME_HARVEST_SLOW_CALL_READER_H
#define RUNTIME_HARVEST_SLOW_CALL_READER_H

#include "runtime/harvest/state.h"

/* NULL if the function is not named. */
Stored__Named *slow_call_reader_read(struct harvest *harvest, const struct fold *fold,
                                     const struct function_stats *stats);

#endif
