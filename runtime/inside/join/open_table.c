#include "runtime/inside/join/open_table.h"

#include "runtime/inside/fold/call_tree.h"
#include "runtime/inside/join/groups.h"

enum {
    FIRST_BUCKET_COUNT = 64,
    EVICTION_CANDIDATES = 8,
};

/* A failure only leaves the chains longer. */
static bool rehash(struct join *join, uint32_t bucket_count)
{
    const heap_ref buckets = fold_allocate(join->fold, bucket_count * (uint32_t)sizeof(heap_ref));
    if (!buckets)
        return false;
    join_state(join)->buckets = buckets;
    join_state(join)->bucket_mask = bucket_count - 1;
    for (heap_ref ref = join_state(join)->transactions; ref;) {
        const struct open_transaction *open = FOLD_AT(join->fold, open_transaction, ref);
        if (open->serial && open->has_key)
            open_table_set_key(join, ref, open->key);
        ref = open->older;
    }
    return true;
}

bool open_table_begin(struct join *join)
{
    return rehash(join, FIRST_BUCKET_COUNT);
}

/* The oldest of a few is old enough, and needs no list by age. */
static heap_ref find_old(struct join *join)
{
    heap_ref oldest = 0;
    uint64_t serial = UINT64_MAX;
    for (uint32_t seen = 0, tries = 0;
         seen < EVICTION_CANDIDATES && tries < 16 * EVICTION_CANDIDATES; tries++) {
        for (heap_ref ref = *open_table_bucket(join, 0, groups_random(join)); ref; seen++) {
            const struct open_transaction *open = FOLD_AT(join->fold, open_transaction, ref);
            oldest = open->serial < serial ? ref : oldest;
            serial = open->serial < serial ? open->serial : serial;
            ref = open->next;
        }
    }
    return oldest;
}

bool open_table_make_room(struct join *join)
{
    const uint32_t count = join_state(join)->open_count;
    const heap_ref added = count < OPEN_TRANSACTION_LIMIT
                               ? fold_allocate(join->fold, sizeof(struct open_transaction))
                               : 0;
    if (added) {
        struct join_state *state = join_state(join);
        FOLD_AT(join->fold, open_transaction, added)->older = state->transactions;
        state->transactions = state->free_transactions = added;
        if (++state->open_count > state->bucket_mask / 2)
            rehash(join, (state->bucket_mask + 1) * 4);
        return true;
    }
    const heap_ref old = find_old(join);
    if (old) {
        join_state(join)->evicted[FOLD_AT(join->fold, open_transaction, old)->definition]++;
        groups_add_unended(join, old);
        open_table_remove(join, old);
    }
    return old != 0;
}
