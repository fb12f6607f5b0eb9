/* The statistics of transactions, by definition, category and route. */
#ifndef RUNTIME_INSIDE_JOIN_GROUPS_H
#define RUNTIME_INSIDE_JOIN_GROUPS_H

#include "runtime/inside/join/join.h"

struct group_key {
    uint64_t route_hash; /* 0 for the incomplete ones */
    uint64_t category;
    uint8_t category_kind;
    uint8_t definition;
};

static inline uint64_t groups_hash(struct group_key key)
{
    const uint64_t kinds = (uint64_t)key.definition << 8 | key.category_kind;
    return ((key.category + (kinds << 52)) * UINT64_C(0x9e3779b97f4a7c15) + kinds) *
               UINT64_C(0x94d049bb133111eb) +
           key.route_hash * UINT64_C(0xd6e8feb86659fd93);
}

static inline heap_ref groups_find(const struct join *join, struct group_key key)
{
    const uint64_t hash = groups_hash(key);
    heap_ref ref = join_state(join)->group_buckets[hash >> 56];
    while (ref && FOLD_AT(join->fold, transaction_group, ref)->hash != hash)
        ref = FOLD_AT(join->fold, transaction_group, ref)->next_in_bucket;
    return ref;
}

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
