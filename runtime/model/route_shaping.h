/* Statistics that were not recorded as such, from the whole transactions that each route keeps.
 * They are exact while it keeps them all, and are otherwise marked as estimates. */
#ifndef RUNTIME_MODEL_ROUTE_SHAPING_H
#define RUNTIME_MODEL_ROUTE_SHAPING_H

#include "runtime/model/transaction.h"

/* Each route keeps its last hit of the points whose bits are set. Returns how many transactions
 * passed fewer than two of them, and are dropped. */
uint64_t route_shaping_fold(struct profile_category *category, uint64_t points,
                            const struct profile_counts *counts);

void route_shaping_keep_between(struct profile_category *category, double min_ns, double max_ns);

#endif
