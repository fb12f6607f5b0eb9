/* Measures what the probes cost on this machine, by calling empty functions that carry them. */
#ifndef RUNTIME_INSIDE_RECORD_CALIBRATION_H
#define RUNTIME_INSIDE_RECORD_CALIBRATION_H

#include "runtime/inside/journal/stub_abi.h"

#include <stdbool.h>

typedef void (*empty_function)(void);

/* Stores the costs in the file's header. Fails if the store has no room for this thread. */
bool calibration_run(const empty_function functions[CALIBRATION_PROBES], bool is_for_named);

#endif
