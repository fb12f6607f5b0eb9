/* What the tests of the counters share. */
#ifndef TESTS_COUNTERS_COUNTING_H
#define TESTS_COUNTERS_COUNTING_H

#include "runtime/counters/naming.h"
#include "runtime/counters/reading.h"
#include "tests/unit/unit.h"

/* Asserts that there is no problem with the request. */
struct counter_list counting_list(const char *request, enum processor_kind kind);

/* Makes perf_event_open end in that seccomp action. Returns what seccomp() does. */
int counting_filter(uint32_t action, uint32_t flags);

void counting_assert_holds(const char *text, const char *part);

#endif
