/* The flags with which report, latency and diff choose among transactions. */
#ifndef PRELOAD_CLI_PARTS_TRANSACTION_FLAGS_H
#define PRELOAD_CLI_PARTS_TRANSACTION_FLAGS_H

#include "runtime/model/transaction_selection.h"

#include <getopt.h>
#include <math.h>

enum {
    FLAG_TXN = 256,
    FLAG_CATEGORY,
    FLAG_POINTS,
    FLAG_ROUTE,
    FLAG_MIN_DURATION,
    FLAG_MAX_DURATION,
};

/* clang-format off */
#define TRANSACTION_FLAGS \
    {"txn", required_argument, NULL, FLAG_TXN}, \
    {"category", required_argument, NULL, FLAG_CATEGORY}, \
    {"points", required_argument, NULL, FLAG_POINTS}, \
    {"route", required_argument, NULL, FLAG_ROUTE}, \
    {"min-duration", required_argument, NULL, FLAG_MIN_DURATION}, \
    {"max-duration", required_argument, NULL, FLAG_MAX_DURATION}

#define EVERY_TRANSACTION {.min_ns = NAN, .max_ns = NAN}
/* clang-format on */

/* Returns whether the flag is one of these. Fails on a wrong value. */
bool transaction_flags_take(struct transaction_selection *selection, int flag, const char *value);

/* Fails if something matches nothing. Frees the selection. */
void transaction_flags_apply(struct transaction_selection *selection, struct profile *profiles,
                             uint32_t count);

void transaction_flags_print_help(void);

#endif
