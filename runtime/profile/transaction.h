/* Transactions, as reports see them. Every string is printable, and times are nanoseconds. */
#ifndef RUNTIME_PROFILE_TRANSACTION_H
#define RUNTIME_PROFILE_TRANSACTION_H

#include "runtime/counters/counter.h"
#include "runtime/profile/catalog.h"
#include "runtime/profile/distribution.h"
#include "runtime/recording/stub_abi.h"

#include <stdbool.h>

struct instance_step {
    uint64_t at_ns; /* on the machine's CLOCK_MONOTONIC_RAW */
    double ns;      /* since the step before, without the probes' own time; 0 for the first */
    int32_t tid;
};

/* One complete transaction. */
struct transaction_instance {
    double ns;
    double at_ns;  /* when it began, from the start of its program */
    double weight; /* how many it stands for, if it is a sample */
    int32_t pid;
    bool has_key; /* that is a number */
    int64_t key;
    struct instance_step *steps; /* one for each point of its route */
};

typedef ARRAY_OF(struct transaction_instance) instance_array;

struct profile_segment {
    struct distribution durations;
    uint64_t counted; /* how many stayed on one thread, and so are in `counters` */
    uint64_t counters[COUNTER_LIMIT];
};

struct profile_route {
    uint8_t *points; /* indexes into its transaction's */
    uint32_t point_count;
    bool is_cut; /* more points were passed before the last than are listed */
    struct distribution durations;
    struct profile_segment *segments; /* from each point to the next */
    instance_array slowest;           /* the slowest first */
    instance_array samples;           /* all of them if there are durations.count */
};

struct profile_category {
    char *name; /* NULL for those that have none */
    uint64_t never_ended;
    uint64_t never_began;
    struct distribution durations;
    ARRAY_OF(struct profile_route *) routes; /* the most common first */
};

struct profile_point {
    char *label;
    bool is_placed;
    char *problem; /* why it is not, or why not everywhere */
    uint32_t problem_rank;
};

struct profile_transaction {
    char *name;
    ARRAY_OF(struct profile_point) points;
    uint64_t never_ended; /* these two and `durations` are over all its categories */
    uint64_t never_began;
    uint64_t evicted;       /* of those that never ended: given up, as too many were open */
    uint64_t early_returns; /* return points that were hit at a tail jump to unprobed code */
    uint64_t stray_points;  /* hits between the first and last points that belonged to none */
    struct distribution durations;
    ARRAY_OF(struct profile_category *) categories; /* the most common first; at least one */
};

typedef ARRAY_OF(struct profile_transaction *) transaction_array;

/* Takes in a catalog's definitions, and lists them in `found` by their number in that catalog.
 * Those with the same name and points are one. */
void transactions_add_notes(transaction_array *all, const struct catalog *catalog,
                            struct profile_transaction *found[TRANSACTION_LIMIT]);

/* These find it or add it. The category takes over `name`. */
struct profile_category *transaction_category(struct profile_transaction *transaction, char *name);
struct profile_route *transaction_route(struct profile_category *category, const uint8_t *points,
                                        uint32_t point_count, bool is_cut);

/* Sorts, sums, and keeps `slowest` of each route's slowest. */
void transactions_settle(transaction_array *all, uint32_t slowest, string_array *warnings);
void transaction_route_free(struct profile_route *route);
void transaction_array_free(transaction_array *all);

#endif
