/* Adds one thread's slowest calls, and its named functions' time off the CPU, to the profile. */
#ifndef RUNTIME_HARVEST_SLOW_CALL_READER_H
#define RUNTIME_HARVEST_SLOW_CALL_READER_H

#include "runtime/harvest/sources.h"
#include "runtime/inside/fold/fold.h"

void slow_call_reader_add(const struct source *source, const struct fold *fold,
                          const struct function_stats *stats);
void slow_calls_free(slow_call_array *calls);

#endif
