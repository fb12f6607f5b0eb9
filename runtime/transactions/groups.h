/* The statistics of transactions, by definition, category and route. */
#ifndef RUNTIME_TRANSACTIONS_GROUPS_H
#define RUNTIME_TRANSACTIONS_GROUPS_H

#include "runtime/transactions/join.h"

static inline uint64_t groups_extend_route(uint64_t hash, uint32_t point)
{
    return (hash ^ hash >> 29) * UINT64_C(0xbf58476d1ce4e5b9) + point + 1;
}

static inline uint64_t groups_random(const struct join *join)
{
    uint64_t *random = &join_state(join)->random;
    *random = *random * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return *random;
}

/* Forgets every transaction that has ended. */
void groups_clear(struct join *join);

/* Each takes an open transaction, and leaves it open. */
void groups_add_complete(struct join *join, heap_ref transaction);
void groups_add_unended(struct join *join, heap_ref transaction);

void groups_add_unbegun(struct join *join, uint32_t definition, enum category_kind kind,
                        uint64_t category);

#endif
