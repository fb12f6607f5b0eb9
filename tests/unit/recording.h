/* A made-up thread: its events go through a ring into a fold, and come out as a profile. A tick
 * is a nanosecond. There is one for each test, since Check runs each in a process of its own. */
#ifndef TESTS_UNIT_RECORDING_H
#define TESTS_UNIT_RECORDING_H

#include "runtime/inside/fold/fold.h"
#include "runtime/model/profile.h"

enum {
    RECORDING_FUNCTIONS = 8 /* their ids start at 1 */
};

/* The ring is folded whenever it holds `ring_records`. The heap moves each time that it grows. */
struct fold *recording_begin(uint32_t ring_records);
void recording_limit_heap(uint32_t bytes);
void recording_add(enum event_kind kind, uint32_t function, uint32_t stack, uint64_t ticks);
const struct profile *recording_end(void);
const struct profile_function *recording_function(uint32_t function);

#endif
