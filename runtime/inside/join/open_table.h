/* The transactions that are open, and the index of those that have a key. */
#ifndef RUNTIME_INSIDE_JOIN_OPEN_TABLE_H
#define RUNTIME_INSIDE_JOIN_OPEN_TABLE_H

#include "runtime/inside/join/join.h"

enum {
    OPEN_TRANSACTION_LIMIT = 256 * 1024
};

static inline heap_ref *open_table_bucket(const struct join *join, uint32_t definition,
                                          uint64_t key)
{
    const struct join_state *state = join_state(join);
    const uint64_t hash = (key + definition) * UINT64_C(0x9e3779b97f4a7c15) >> 40;
    return (heap_ref *)(void *)(join->fold->heap + state->buckets) + (hash & state->bucket_mask);
}

static inline heap_ref open_table_find(const struct join *join, uint32_t definition, uint64_t key)
{
    heap_ref ref = *open_table_bucket(join, definition, key);
    while (ref) {
        const struct open_transaction *open = FOLD_AT(join->fold, open_transaction, ref);
        if (open->key == key && open->definition == definition)
            break;
        ref = open->next;
    }
    return ref;
}

static inline void open_table_set_key(const struct join *join, heap_ref ref, uint64_t key)
{
    struct open_transaction *open = FOLD_AT(join->fold, open_transaction, ref);
    heap_ref *bucket = open_table_bucket(join, open->definition, key);
    open->key = key;
    open->has_key = true;
    open->next = *bucket;
    *bucket = ref;
}

static inline void open_table_remove(const struct join *join, heap_ref ref)
{
    struct open_transaction *open = FOLD_AT(join->fold, open_transaction, ref);
    if (open->has_key) {
        heap_ref *link = open_table_bucket(join, open->definition, open->key);
        while (*link != ref)
            link = &FOLD_AT(join->fold, open_transaction, *link)->next;
        *link = open->next;
    }
    open->serial = 0;
    open->next = join_state(join)->free_transactions;
    join_state(join)->free_transactions = ref;
}

bool open_table_begin(struct join *join);

/* Makes one free: a new one, or at the limit an old one, which is counted as never ended. */
bool open_table_make_room(struct join *join);

#endif
