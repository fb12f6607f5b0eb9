/* What the formats that show transactions share: the lines of their table, and their slowest. */
#ifndef RUNTIME_MODEL_TRANSACTION_LINES_H
#define RUNTIME_MODEL_TRANSACTION_LINES_H

#include "runtime/model/profile.h"

/* A category, one of its routes, or one of that route's segments. */
struct transaction_line {
    const struct profile_transaction *transaction;
    const struct profile_category *category; /* the transaction's `overall` comes first */
    const struct profile_route *route;       /* or NULL */
    const struct profile_segment *segment;   /* or NULL */
    const struct distribution *durations;
    bool is_estimated;
    const char *kind;
    const char *from; /* these two with a segment */
    const char *to;
};

typedef ARRAY_OF(struct transaction_line) line_array;

/* The caller frees the items. */
line_array transaction_lines_of(const struct profile *profile);

struct slow_transaction {
    const struct profile_category *category;
    const struct profile_route *route;
    const struct transaction_instance *instance;
    const struct profile_route *usual; /* whose median one it is shown against */
};

typedef ARRAY_OF(struct slow_transaction) slow_transaction_array;

/* Of one category, or of all if it is the `overall` one. The caller frees the items. */
slow_transaction_array transaction_lines_slowest(const struct profile_transaction *transaction,
                                                 const struct profile_category *category,
                                                 uint32_t count);

/* These give NAN if there is no median one, or if it has no such segment. */
double slow_transaction_median_ns(const struct slow_transaction *slow);
double slow_transaction_median_segment_ns(const struct slow_transaction *slow, uint32_t segment);

/* The segment that is furthest above the median one's. */
uint32_t slow_transaction_worst_segment(const struct slow_transaction *slow);

#endif
