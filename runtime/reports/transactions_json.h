/* Transactions as JSON. */
#ifndef RUNTIME_REPORTS_TRANSACTIONS_JSON_H
#define RUNTIME_REPORTS_TRANSACTIONS_JSON_H

#include "runtime/reports/json_output.h"

void json_write_transactions(FILE *out, const struct profile *profile);

#endif
