/* The subjects of the unit tests, a file each, and what they share. */
#ifndef TESTS_UNIT_UNIT_H
#define TESTS_UNIT_UNIT_H

#include "runtime/support/array.h"

#include <check.h>

#define SUBJECTS(X)                                                                                \
    X(decoder)                                                                                     \
    X(writer)                                                                                      \
    X(windows)                                                                                     \
    X(fold)                                                                                        \
    X(histogram)                                                                                   \
    X(selectors)                                                                                   \
    X(names)                                                                                       \
    X(comparison)                                                                                  \
    X(units)                                                                                       \
    X(counter_naming) X(counter_group) X(counter_hardware) X(counter_metrics) X(counter_formats)

#define X(subject) void subject##_add_tests(TCase *tests);
SUBJECTS(X)
#undef X

/* Runs a test once for each row of a table, with the row's index in _i. */
#define ADD_TABLE_TEST(tests, test, table) tcase_add_loop_test(tests, test, 0, COUNT_OF(table))

/* "48 89 e5" as bytes. */
byte_array bytes_from_hex(const char *text);

/* A number below `limit`, from a sequence that depends only on the first value of `state`. */
uint64_t random_below(uint64_t *state, uint64_t limit);

#endif
