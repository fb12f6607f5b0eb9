/* Transactions in reports. */
#ifndef RUNTIME_REPORTS_VIEWS_TRANSACTIONS_H
#define RUNTIME_REPORTS_VIEWS_TRANSACTIONS_H

#include "runtime/model/transaction_lines.h"
#include "runtime/reports/writing/rows.h"

/* transactions_text.c. These write nothing if the profile has no transactions. */

void transactions_write_table(FILE *out, const struct profile *profile, bool is_brief);
void transactions_write_slowest(FILE *out, const struct profile *profile);
/* A line on the slowest of each definition. */
void transactions_write_hint(FILE *out, const struct profile *profile);

/* transactions_rows.c */

/* The members `transactions`, which has a row for each category, and `transaction_totals`. */
void transactions_write_json(FILE *out, const struct profile *profile);

/* The columns that say which line it is. `route_name` is that of its route. Both may be NULL. */
void transactions_add_columns(struct rows *rows, const struct transaction_line *line,
                              const char *route_name);

#endif
